#include "formats/onnx/element_types.h"

#include <array>

#include "core/fail.h"

namespace tercel::onnx {

DType dtype_from_code(int64_t code) {
  // By code, and named as `name_of` names those that Tercel has.
  static constexpr auto names = std::to_array<std::string_view>(
      {"undefined",      "float32",  "uint8",        "int8",           "uint16",
       "int16",          "int32",    "int64",        "string",         "bool",
       "float16",        "float64",  "uint32",       "uint64",         "complex64",
       "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
       "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
       "uint2",          "int2"});
  if (code <= 0) fail(ErrorCode::invalid_model, "{} is not the code of an element type", code);
  if (code >= std::ssize(names)) {
    fail(ErrorCode::unsupported, "the element type with code {} is not supported", code);
  }
  const std::optional<DType> dtype = dtype_named(names[code]);
  if (!dtype) fail(ErrorCode::unsupported, "the element type {} is not supported", names[code]);
  return *dtype;
}

}  // namespace tercel::onnx
