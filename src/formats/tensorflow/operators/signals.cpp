#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/complex.h"
#include "formats/tensorflow/operators/families.h"
#include "tercel/array_api.h"

namespace tercel::tensorflow {

ops::Complex parts_of(const LazyValue& value) {
  if (const auto* real = std::get_if<Tensor>(&value))
    return {*real, full(real->dtype(), real->shape(), 0)};
  const std::span<const Tensor> parts = sequence_in(value).items();
  require(parts.size() == 2, "it takes complex numbers, not {}", type_label(value));
  return {parts[0], parts[1]};
}

LazyValue complex_value(const ops::Complex& x) {
  return Sequence({x.real, x.imaginary ? x.imaginary : full(x.real.dtype(), x.real.shape(), 0)});
}

namespace {

LazyValues from_parts(const Call& call) {
  const std::vector<Tensor> parts = xp::broadcast_arrays(std::array{call.input(0), call.input(1)});
  return {Sequence(parts)};
}

Tensor real_part(const Call& call) { return parts_of(call.value(0)).real; }
Tensor imaginary_part(const Call& call) { return parts_of(call.value(0)).imaginary; }
Tensor magnitude(const Call& call) { return xp::hypot(real_part(call), imaginary_part(call)); }
Tensor angle(const Call& call) { return xp::atan2(imaginary_part(call), real_part(call)); }
LazyValues conjugate(const Call& call) {
  return {complex_value({real_part(call), -imaginary_part(call)})};
}

/// The transform along one axis, which is cut or padded to `length`.
ops::Complex along(const ops::Complex& x, int axis, int64_t length, bool inverse) {
  const auto turned = [&](const ops::Complex& y) {
    const auto [real, imaginary] = parts_of(complex_value(y));
    return ops::Complex{swap_axes(real, axis, -1), swap_axes(imaginary, axis, -1)};
  };
  return turned(inverse ? ops::inverse_fft(turned(x), length) : ops::fft(turned(x), length, false));
}

template <int axes, bool inverse>
LazyValues transform(const Call& call) {
  ops::Complex x = parts_of(call.value(0));
  for (int axis = -axes; axis < 0; ++axis) x = along(x, axis, x.real.extent(axis), inverse);
  return {complex_value(x)};
}

Shape lengths_of(const Call& call, int axes) {
  const Shape lengths = shape_input(call, 1);
  require(lengths.size() == axes, "a transform over {} axes cannot have the lengths {}", axes,
          lengths);
  return lengths;
}

template <int axes>
LazyValues real_transform(const Call& call) {
  const Shape lengths = lengths_of(call, axes);
  ops::Complex x = ops::fft({call.input(0)}, lengths.back(), true);
  for (int axis = -axes; axis < -1; ++axis) x = along(x, axis, lengths[axes + axis], false);
  return {complex_value(x)};
}

template <int axes>
Tensor inverse_real_transform(const Call& call) {
  const Shape lengths = lengths_of(call, axes);
  ops::Complex x = parts_of(call.value(0));
  for (int axis = -axes; axis < -1; ++axis) x = along(x, axis, lengths[axes + axis], true);
  return ops::inverse_real_fft(x, lengths.back());
}

}  // namespace

Family signal_operators() {
  return {
      {"Angle", angle},
      {"Complex", from_parts},
      {"ComplexAbs", magnitude},
      {"Conj", conjugate},
      {"FFT", transform<1, false>},
      {"FFT2D", transform<2, false>},
      {"IFFT", transform<1, true>},
      {"IFFT2D", transform<2, true>},
      {"IRFFT", inverse_real_transform<1>},
      {"IRFFT2D", inverse_real_transform<2>},
      {"Imag", imaginary_part},
      {"RFFT", real_transform<1>},
      {"RFFT2D", real_transform<2>},
      {"Real", real_part},
  };
}

}  // namespace tercel::tensorflow
