#pragma once

// What the kernels that read images between their pixels share. They take channels-last images, so
// that the work of finding a place is done once for all channels.

#include <array>
#include <span>
#include <string>

#include "core/shapes.h"
#include "graph/custom.h"
#include "ops/images.h"

namespace tercel::ops {

/// A pixel, by the offset of its first channel, and its share in a result.
template <class T>
struct Tap {
  int64_t offset;
  T weight;
};

/// The weighted sum of some pixels. It takes the channels `Width` at a time, in registers.
template <class T, int Width = 32, class Taps>
void blend(const T* image, const Taps& taps, int64_t channels, T* out) {
  for (; channels >= Width; channels -= Width, image += Width, out += Width) {
    std::array<T, Width> sums{};
#pragma GCC unroll 4
    for (const auto [offset, weight] : taps) {
#pragma GCC unroll 32
      for (int i = 0; i < Width; ++i) sums[i] += weight * image[offset + i];
    }
    std::ranges::copy(sums, out);
  }
  if constexpr (Width > 1) {
    if (channels > 0) blend<T, (Width + 4) / 8>(image, taps, channels, out);
  }
}

/// Runs `Kernel<T>(settings, operands, result).run(threads)` in a plan, where `T` is the type of
/// the first operand and of the result: float or double. `Settings` lists its `fields()`.
template <template <class> class Kernel, class Settings>
Tensor apply_to_pixels(std::string name, const Settings& settings, std::vector<Tensor> operands,
                       const Shape& shape) {
  const auto compute = [settings](std::span<const Array> arrays, const Array& result, int threads) {
    if (result.dtype() == DType::f32) {
      Kernel<float>(settings, arrays, result).run(threads);
    } else {
      Kernel<double>(settings, arrays, result).run(threads);
    }
  };
  const Fingerprint identity = fingerprint_of(name, settings.fields());
  const DType dtype = operands[0].dtype();
  return apply_kernel(
      std::make_shared<CustomKernel>(CustomKernel{std::move(name), identity, compute}),
      std::move(operands), dtype, shape);
}

}  // namespace tercel::ops
