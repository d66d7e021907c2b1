#include "tercel/dtype.h"

#include <algorithm>
#include <array>

#include "core/elements.h"

namespace tercel {
namespace {

// In the order of DType.
constexpr auto names = std::to_array<std::string_view>({"float32", "float64", "float16", "bfloat16",
                                                        "int8", "int16", "int32", "int64", "uint8",
                                                        "uint16", "uint32", "uint64", "bool"});

}  // namespace

std::string_view name_of(DType dtype) { return names.at(static_cast<size_t>(dtype)); }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<DType>(found - names.begin());
}

int64_t size_of(DType dtype) {
  return visit_dtype(dtype, []<class T>() { return int64_t{sizeof(T)}; });
}

}  // namespace tercel
