#include "backends/cpu/simd/routines.h"

#include <hwy/targets.h>

#if HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#elif HWY_ARCH_X86
#include <cpuid.h>
#endif

#include <vector>

namespace tercel::cpu {
namespace {

std::string_view name_of_target(int64_t target) {
  switch (target) {
    case HWY_AVX3: return "avx512";
    case HWY_AVX2: return "avx2";
    case HWY_SSE4: return "sse4";
    case HWY_NEON: return "neon";
    case HWY_EMU128:
    case HWY_SCALAR: return "portable";
    default: return hwy::TargetName(target);
  }
}

Routines filled(Routines routines, int64_t target) {
  for (const auto provide :
       {provide_products, provide_pair_products, provide_strided_products, provide_double_products,
        provide_word_products, provide_byte_taps, provide_block_products, provide_conversions,
        provide_blends, provide_copies, provide_arithmetic, provide_elementwise, provide_random,
        provide_rows, provide_searches, provide_windows, provide_winograd,
        provide_winograd_lines}) {
    provide(target, routines);
  }
  return routines;
}

#if HWY_ARCH_X86
// These add two vectors in the cycle in which they multiply two. Intel's adders share their ports
// with the multipliers.
bool is_zen5_or_later() {
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  const unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
  return __builtin_cpu_is("amd") && family >= 0x1A;
}
#endif

}  // namespace

std::span<const Routines> supported_routines() {
  static const std::vector<Routines> tables = [] {
    std::vector<Routines> result;
#if HWY_ARCH_ARM_A64
    // Every such processor has NEON. Highway 1.0 would also ask for AES, which some lack.
    if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
      result.push_back(filled({"neon-dot", true}, HWY_NEON));
    result.push_back(filled({name_of_target(HWY_NEON)}, HWY_NEON));
#else
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
#if HWY_ARCH_X86
      if (target == HWY_AVX3 && __builtin_cpu_supports("avx512vnni")) {
        if (__builtin_cpu_supports("avx512bf16")) {
          result.push_back(filled({"avx512-pairs", true, true, true}, target));
          result.push_back(filled({"avx512-bf16", true, true}, target));
          if (!is_zen5_or_later()) std::swap(result.end()[-2], result.back());
        }
        result.push_back(filled({"avx512-vnni", true}, target));
      }
#endif
      result.push_back(filled({name_of_target(target)}, target));
    }
#endif
    return result;
  }();
  return tables;
}

}  // namespace tercel::cpu
