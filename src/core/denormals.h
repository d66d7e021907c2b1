#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tercel {

/// While one lives, this thread takes floats below 2^-126 as zero. On x86 each multiplication that
/// meets one can otherwise cost a hundred cycles, and trained weights do decay to them.
class DenormalsAsZero {
 public:
#if defined(__x86_64__)
  DenormalsAsZero() { _mm_setcsr(before_ | flush_to_zero | denormals_are_zero); }
  ~DenormalsAsZero() { _mm_setcsr(before_); }
#else
  DenormalsAsZero() {}  // NOLINT(modernize-use-equals-default): or each would count as unused
#endif
  DenormalsAsZero(const DenormalsAsZero&) = delete;
  DenormalsAsZero& operator=(const DenormalsAsZero&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr unsigned flush_to_zero = 0x8000;
  static constexpr unsigned denormals_are_zero = 0x40;

  unsigned before_ = _mm_getcsr();
#endif
};

}  // namespace tercel
