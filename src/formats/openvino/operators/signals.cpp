// A complex tensor has a last axis of two, for the real and the imaginary part.

#include <array>
#include <cmath>

#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"
#include "ops/fourier.h"
#include "ops/precision.h"
#include "ops/unpooling.h"

namespace tercel::openvino {
namespace {

using ops::Complex;

Complex parts_of(const Tensor& x) {
  require(x.rank() > 1 && x.extent(-1) == 2, "complex numbers have a last axis of 2, unlike {}",
          x.shape());
  return {ops::select(ops::widened(x), -1, 0), ops::select(ops::widened(x), -1, 1)};
}

Tensor interleaved(const Complex& x) { return ops::stack(std::array{x.real, x.imaginary}, -1); }

Complex swapped_with_last(const Complex& x, int axis) {
  return {swap_axes(x.real, axis, -1), x.imaginary ? swap_axes(x.imaginary, axis, -1) : Tensor()};
}

/// If the signal is real, the last of the axes has a one-sided transform.
template <bool inverse, bool is_real>
Tensor fourier_transform(const Call& call) {
  const Tensor& x = call.input(0);
  Complex y = is_real && !inverse ? Complex{ops::widened(x)} : parts_of(x);
  const Axes axes = distinct_axes(call.integers(1), y.real.rank());
  const Shape lengths(call.has_input(2) ? call.integers(2) : Integers(axes.size(), -1));
  require(!axes.empty() && lengths.size() == axes.size(), "the sizes {} do not fit the axes {}",
          lengths, axes);
  for (int turn = 0; turn < axes.size(); ++turn) {
    const int i = inverse ? turn : axes.size() - 1 - turn;
    const bool one_sided = is_real && i == axes.size() - 1;
    y = swapped_with_last(y, axes[i]);
    const int64_t usual = inverse && one_sided ? 2 * (y.real.extent(-1) - 1) : y.real.extent(-1);
    const int64_t length = lengths[i] == -1 ? usual : lengths[i];
    if (!inverse) {
      y = ops::fft(y, length, one_sided);
    } else {
      y = one_sided ? Complex{ops::inverse_real_fft(y, length)} : ops::inverse_fft(y, length);
    }
    y = swapped_with_last(y, axes[i]);
  }
  return cast(is_real && inverse ? y.real : interleaved(y), x.dtype());
}

/// The window, in the middle of a frame.
Tensor frame_window(const Call& call) {
  const Tensor window = ops::widened(call.input(1));
  const int64_t spare = element_count({integer_input(call, 2)}) - window.size();
  require(window.rank() == 1 && spare >= 0, "its window does not fit its frames");
  return ops::pad_axis(window, 0, spare / 2, spare - spare / 2, 0);
}

Tensor short_time_transform(const Call& call) {
  const Tensor window = frame_window(call);
  const Tensor frames =
      ops::frames_of(ops::widened(call.input(0)), window.size(), integer_input(call, 3));
  const Tensor y = interleaved(ops::fft({frames * window}, window.size(), true));
  return cast(is_set(call, "transpose_frames") ? swap_axes(y, -2, -3) : y, call.input(0).dtype());
}

Tensor inverse_short_time_transform(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor window = frame_window(call);
  const int64_t size = window.size();
  const int64_t step = integer_input(call, 3);
  const Complex bins = parts_of(swap_axes(x.rank() == 3 ? expand_dims(x, 0) : x, 1, 2));
  const Tensor frames =
      ops::inverse_real_fft(bins, size) * (is_set(call, "normalized") ? std::sqrt(size) : 1);
  const int64_t whole = element_count({frames.extent(1) - 1, step}) + size;
  const auto overlapped = [&](const Tensor& each) {
    return squeeze(
        ops::fold_columns(swap_axes(each, 1, 2), {whole}, {{.size = size, .stride = step}}), 1);
  };
  const Tensor weights = overlapped(broadcast_to(window * window, {1, frames.extent(1), size}));
  const Tensor signal = where(equal(weights, 0), 0, overlapped(frames * window) / weights);
  const int64_t margin = is_set(call, "center") ? size / 2 : 0;
  const int64_t length =
      call.has_input(4) ? element_count({integer_input(call, 4)}) : whole - 2 * margin;
  const Tensor y = ops::pad_axis(signal, 1, -margin, length + margin - whole, 0);
  return cast(x.rank() == 3 ? squeeze(y, 0) : y, x.dtype());
}

}  // namespace

Family signal_operators() {
  return {
      {"DFT", fourier_transform<false, false>}, {"IDFT", fourier_transform<true, false>},
      {"IRDFT", fourier_transform<true, true>}, {"ISTFT", inverse_short_time_transform},
      {"RDFT", fourier_transform<false, true>}, {"STFT", short_time_transform},
  };
}

}  // namespace tercel::openvino
