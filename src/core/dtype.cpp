#include "tercel/dtype.h"

#include <algorithm>
#include <array>

namespace tercel {
namespace {

struct Traits {
  std::string_view name;
  int64_t bytes;
};

// In the order of DType.
constexpr auto traits = std::to_array<Traits>({{"float32", 4},
                                               {"float64", 8},
                                               {"float16", 2},
                                               {"bfloat16", 2},
                                               {"int8", 1},
                                               {"int16", 2},
                                               {"int32", 4},
                                               {"int64", 8},
                                               {"uint8", 1},
                                               {"uint16", 2},
                                               {"uint32", 4},
                                               {"uint64", 8},
                                               {"bool", 1},
                                               {"float8_e4m3fn", 1},
                                               {"float8_e4m3fnuz", 1},
                                               {"float8_e5m2", 1},
                                               {"float8_e5m2fnuz", 1},
                                               {"float8_e8m0fnu", 1},
                                               {"float4_e2m1fn", 1},
                                               {"int4", 1},
                                               {"uint4", 1},
                                               {"int2", 1},
                                               {"uint2", 1},
                                               {"string", sizeof(Text)}});
static_assert(traits.size() == static_cast<size_t>(DType::string) + 1);

}  // namespace

std::string_view name_of(DType dtype) { return traits.at(static_cast<size_t>(dtype)).name; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(traits, name, &Traits::name);
  if (found == traits.end()) return std::nullopt;
  return static_cast<DType>(found - traits.begin());
}

int64_t size_of(DType dtype) { return traits.at(static_cast<size_t>(dtype)).bytes; }

}  // namespace tercel
