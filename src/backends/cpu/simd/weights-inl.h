// The types in which a product of floats may keep its weights, as formats of tile-inl.h.

#if defined(TERCEL_SIMD_WEIGHTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_WEIGHTS_INL_H
#undef TERCEL_SIMD_WEIGHTS_INL_H
#else
#define TERCEL_SIMD_WEIGHTS_INL_H
#endif

#include "backends/cpu/simd/narrow-inl.h"
#include "backends/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

struct Float16Weights : Floats {
  static constexpr int64_t column_bytes = 2;
  static HWY_INLINE Vector load(const std::byte* b) { return load_f16(b); }
};

struct BFloat16Weights : Floats {
  static constexpr int64_t column_bytes = 2;
  static HWY_INLINE Vector load(const std::byte* b) { return load_bf16(b); }
};

struct ByteWeights : Floats {
  static constexpr int64_t column_bytes = 1;
  static HWY_INLINE Vector load(const std::byte* b) {
    return load_as_floats(reinterpret_cast<const int8_t*>(b), lanes);
  }
};

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
