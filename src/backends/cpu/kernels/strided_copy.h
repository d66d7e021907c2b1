#pragma once

#include <cstddef>

#include "backends/cpu/simd/routines.h"
#include "passes/layout.h"

namespace tercel::cpu {

/// Copies a matrix of elements of any size.
void copy_matrix(const std::byte* from, std::byte* to, const MatrixCopy& copy,
                 int64_t element_bytes, const Routines& routines);

/// A copy between two layouts of one shape, as a loop over matrices that stay in cache.
class StridedCopy {
 public:
  /// The layouts' offsets play no part: `run` takes the addresses of the first elements.
  StridedCopy(const Layout& from, const Layout& to, int64_t element_bytes,
              const Routines& routines);

  void run(const void* from, void* to, int threads = 1) const;

 private:
  Shape outer_;
  Strides outer_from_;
  Strides outer_to_;
  int64_t outer_count_;
  MatrixCopy matrix_;
  int64_t element_bytes_;
  const Routines* routines_;
};

}  // namespace tercel::cpu
