#include "formats/onnx/element_types.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace tercel::onnx {

DType dtype_from_code(int64_t code) {
  // By code, and named as `name_of` names those that Tercel has.
  static constexpr auto names = std::to_array<std::string_view>({"undefined",
                                                                 "float32",
                                                                 "uint8",
                                                                 "int8",
                                                                 "uint16",
                                                                 "int16",
                                                                 "int32",
                                                                 "int64",
                                                                 "string",
                                                                 "bool",
                                                                 "float16",
                                                                 "float64",
                                                                 "uint32",
                                                                 "uint64",
                                                                 "complex64",
                                                                 "complex128",
                                                                 "bfloat16",
                                                                 "float8_e4m3fn",
                                                                 "float8_e4m3fnuz",
                                                                 "float8_e5m2",
                                                                 "float8_e5m2fnuz",
                                                                 "uint4",
                                                                 "int4",
                                                                 "float4_e2m1fn",
                                                                 "float8_e8m0fnu",
                                                                 "uint2",
                                                                 "int2"});
  if (code <= 0) fail(ErrorCode::invalid_model, "{} is not the code of an element type", code);
  if (code >= std::ssize(names)) {
    fail(ErrorCode::unsupported, "the element type with code {} is not supported", code);
  }
  const std::optional<DType> dtype = dtype_named(names[code]);
  if (!dtype) fail(ErrorCode::unsupported, "the element type {} is not supported", names[code]);
  return *dtype;
}

DType dtype_from_name(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING", "BOOL", "FLOAT16",
       "DOUBLE", "UINT32", "UINT64"});
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) fail(ErrorCode::invalid_model, "{:?} is not an element type", name);
  return dtype_from_code(found - names.begin() + 1);
}

}  // namespace tercel::onnx
