#include <array>
#include <numbers>

#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "ops/fourier.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

/// The last axis of a signal holds its real part, and then its imaginary part if it has one.
ops::Complex parts_of(const Tensor& signal) {
  require(signal.rank() >= 2 && (signal.extent(-1) == 1 || signal.extent(-1) == 2),
          "a signal ends in an axis of 1 if it is real or 2 if it is complex, unlike {}",
          signal.shape());
  const Tensor wide = ops::widened(signal);
  return {ops::select(wide, -1, 0), wide.extent(-1) == 2 ? ops::select(wide, -1, 1) : Tensor()};
}

Tensor interleaved(const ops::Complex& x) {
  return ops::stack(std::array{x.real, x.imaginary}, -1);
}

Tensor fourier_transform(const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t stated = call.version() < 20 ? call.integer("axis", 1)
                         : call.has_input(2) ? integer_input(call, 2)
                                             : -2;
  const int axis = resolve_axis(stated, x.rank());
  require(axis < x.rank() - 1, "axis {} of {} holds the parts of numbers", stated, x.shape());
  const ops::Complex signal = parts_of(swap_axes(x, axis, -2));
  const bool inverse = flag(call, "inverse");
  const bool one_sided = flag(call, "onesided");
  const int64_t usual = inverse && one_sided ? 2 * (x.extent(axis) - 1) : x.extent(axis);
  const int64_t length = call.has_input(1) ? integer_input(call, 1) : usual;

  const Tensor y = !inverse    ? interleaved(ops::fft(signal, length, one_sided))
                   : one_sided ? expand_dims(ops::inverse_real_fft(signal, length), -1)
                               : interleaved(ops::inverse_fft(signal, length));
  return cast(swap_axes(y, axis, -2), x.dtype());
}

Tensor short_time_transform(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor window = call.optional_input(2);
  // PyTorch leaves out the last axis of a real signal.
  ops::Complex signal = parts_of(x.rank() == 2 ? expand_dims(x, -1) : x);
  const int64_t length = call.has_input(3) ? integer_input(call, 3)
                         : window          ? window.size()
                                           : signal.real.extent(-1);
  require(!window || window.shape() == Shape{length},
          "the window does not have the frames' {} samples", length);
  for (Tensor* part : {&signal.real, &signal.imaginary}) {
    if (!*part) continue;
    *part = ops::frames_of(*part, length, integer_input(call, 1));
    if (window) *part = *part * cast(window, part->dtype());
  }
  return cast(interleaved(ops::fft(signal, length, flag(call, "onesided", true))), x.dtype());
}

/// a - b cos(x) + c cos(2 x), where x goes once around.
Tensor cosine_window(const Call& call, double a, double b, double c) {
  const int64_t size = integer_input(call, 0);
  const int64_t period = flag(call, "periodic", true) ? size : size - 1;
  const Tensor x = cast(iota(size), DType::f64) * (2 * std::numbers::pi) / period;
  return cast(a - b * cos(x) + c * cos(2 * x), type_attribute(call, "output_datatype", DType::f32));
}

Tensor blackman_window(const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }
Tensor hamming_window(const Call& call) { return cosine_window(call, 25.0 / 46, 21.0 / 46, 0); }
Tensor hann_window(const Call& call) { return cosine_window(call, 0.5, 0.5, 0); }

/// Triangles that each reach from the peak before them to the peak after.
Tensor mel_weights(const Call& call) {
  const int64_t bands = element_count({integer_input(call, 0)});
  const int64_t length = element_count({integer_input(call, 1)});
  const auto number = [&](int index) { return cast(reshape(call.input(index), {}), DType::f64); };
  // Logarithms of 1 + hertz / 700 are the mel scale, but for a factor.
  const Tensor lowest = log1p(number(3) / 700);
  const Tensor step = (log1p(number(4) / 700) - lowest) / (bands + 2);
  const Tensor hertz = 700 * expm1(cast(iota(bands + 2), DType::f64) * step + lowest);
  const Tensor peaks = floor((length + 1) * hertz / number(2));

  const Tensor bins = expand_dims(cast(iota(length / 2 + 1), DType::f64), 1);
  const Tensor middle = slice(peaks, 0, 1, bands);
  const Tensor foot =
      where(less(bins, middle), slice(peaks, 0, 0, bands), slice(peaks, 0, 2, bands));
  return cast(relu(1 - abs(bins - middle) / maximum(abs(foot - middle), 1)),
              type_attribute(call, "output_datatype", DType::f32));
}

}  // namespace

Family signal_operators() {
  return {
      {"BlackmanWindow", blackman_window}, {"DFT", fourier_transform},
      {"HammingWindow", hamming_window},   {"HannWindow", hann_window},
      {"MelWeightMatrix", mel_weights},    {"STFT", short_time_transform},
  };
}

}  // namespace tercel::onnx
