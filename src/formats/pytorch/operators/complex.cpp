// Complex tensors, as far as spectra and rotary embeddings need them. Views apply to each part.

#include <cmath>

#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/operators/common.h"
#include "ops/unpooling.h"

namespace tercel::pytorch {
namespace {

using ops::Complex;

Tensors parts_of(const Complex& z) {
  return {z.real, z.imaginary ? broadcast_to(z.imaginary, z.real.shape())
                              : full(z.real.dtype(), z.real.shape(), 0)};
}

Complex each_part(const Complex& z, const std::function<Tensor(const Tensor&)>& change) {
  return {change(z.real), z.imaginary ? change(z.imaginary) : Tensor()};
}

/// Both parts of an operand, in the type of the complex one beside it.
Tensors operand(Args a, std::string_view name) {
  const DType dtype = a.complex(a.type("self") == Type::complex ? "self" : "other").real.dtype();
  return parts_of(each_part(a.complex(name), [&](const Tensor& x) { return cast(x, dtype); }));
}

template <Tensor (*function)(const Operand&, const Operand&)>
Tensors part_by_part(Args a) {
  const Tensors z = operand(a, "self");
  const Tensors w = operand(a, "other");
  return {function(z[0], w[0]), function(z[1], w[1])};
}

Tensors multiply(Args a) {
  const Tensors z = operand(a, "self");
  const Tensors w = operand(a, "other");
  return {z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0]};
}

Tensors divide_by_real(Args a) {
  const Tensors z = operand(a, "self");
  const Tensor divisor = operand(a, "other")[0];
  return {z[0] / divisor, z[1] / divisor};
}

Tensor magnitude(Args a) {
  const auto [x, y] = a.complex("self");
  return xp::hypot(x, y);
}

Tensors from_pairs(Args a) {
  require(a.self().extent(-1) == 2, "it takes pairs, not {}", a.self().shape());
  return {ops::select(a.self(), -1, 0), ops::select(a.self(), -1, 1)};
}

Tensors convert(Args a) {
  const DType dtype = dtype_from_code(a.integer("dtype"));
  return parts_of(each_part(a.complex("self"), [&](const Tensor& x) { return cast(x, dtype); }));
}

Tensors from_polar(Args a) {
  return {a.self() * cos(a.tensor("angle")), a.self() * sin(a.tensor("angle"))};
}

enum class Transform : uint8_t { forward, of_real, inverse, to_real };

/// Along one axis. The sums are divided by `length` to the `power`.
Complex transform(Complex z, Transform kind, int64_t axis, std::optional<int64_t> given,
                  double power) {
  z = each_part(z, [&](const Tensor& x) { return ops::move_axis(xp::as_floats(x), axis, -1); });
  const int64_t extent = z.real.extent(-1);
  const int64_t length = given.value_or(kind == Transform::to_real ? 2 * (extent - 1) : extent);
  if (kind == Transform::to_real) {
    z = {ops::inverse_real_fft(z, length)};
  } else {
    z = kind == Transform::inverse ? ops::inverse_fft(z, length)
                                   : ops::fft(z, length, kind == Transform::of_real);
  }
  const double factor = std::pow(length, (kind >= Transform::inverse ? 1 : 0) - power);
  return each_part(z, [&](const Tensor& x) { return ops::move_axis(x * factor, -1, axis); });
}

/// Over the last `count` axes unless the model names them, or over all if that is 0. Only the last
/// of the axes is one-sided.
Complex transform_axes(Args a, Transform kind, int count, double power) {
  Complex z = a.complex("self");
  Integers lengths = a.integers("s");
  Integers axes = a.integers("dim");
  if (a.has("last_dim_size") && !axes.empty()) {
    lengths.assign(axes.size(), -1);
    lengths.back() = a.integer("last_dim_size");
  }
  if (count == 0) count = lengths.empty() ? z.real.rank() : static_cast<int>(lengths.size());
  for (int axis = a.has("dim") ? 0 : -count; axis < 0; ++axis) axes.push_back(axis);
  require(lengths.empty() || lengths.size() == axes.size(), "it needs a length for each axis");
  const bool is_inverse = kind >= Transform::inverse;
  for (size_t step = 0; step < axes.size(); ++step) {
    const size_t i = is_inverse ? step : axes.size() - 1 - step;
    const Transform two_sided = is_inverse ? Transform::inverse : Transform::forward;
    const bool has_length = !lengths.empty() && lengths[i] != -1;
    z = transform(z, i + 1 == axes.size() ? kind : two_sided, axes[i],
                  has_length ? std::optional(lengths[i]) : std::nullopt, power);
  }
  return z;
}

template <Transform kind, int count>
Tensors fourier(Args a) {
  const std::string norm = a.text("norm", "backward");
  const bool divides = (norm == "backward") == (kind >= Transform::inverse);
  return parts_of(transform_axes(a, kind, count, norm == "ortho" ? 0.5 : divides ? 1 : 0));
}

template <int count>
Tensor real_fourier(Args a) {
  return fourier<Transform::to_real, count>(a)[0];
}

Tensors core_fourier(Args a) {
  const Transform kind = a.flag("onesided")        ? Transform::of_real
                         : a.flag("forward", true) ? Transform::forward
                                                   : Transform::inverse;
  return parts_of(transform_axes(a, kind, 0, a.real("normalization") / 2));
}

Tensor core_real_fourier(Args a) {
  return transform_axes(a, Transform::to_real, 0, a.real("normalization") / 2).real;
}

/// As a column of that length.
Tensor centered_window(Args a, DType dtype, int64_t length) {
  const Tensor window =
      a.has("window") ? a.tensor("window") : full(dtype, {a.integer("win_length", length)}, 1);
  const int64_t spare = length - window.extent(0);
  return expand_dims(ops::pad_axis(window, 0, spare / 2, spare - spare / 2, 0), 1);
}

Tensors short_time_fourier(Args a) {
  const int64_t length = element_count({a.integer("n_fft")});
  const Tensor x = a.self();
  const Tensor frames = ops::frames_of(x, length, a.integer("hop_length", length / 4)) *
                        flattened(centered_window(a, x.dtype(), length));
  const Transform kind = a.flag("onesided", true) ? Transform::of_real : Transform::forward;
  return parts_of(each_part(transform({frames}, kind, -1, {}, a.flag("normalized") ? 0.5 : 0),
                            matrix_transpose));
}

Tensor inverse_short_time_fourier(Args a) {
  const int64_t length = element_count({a.integer("n_fft")});
  const Complex spectra = a.complex("self");
  const Tensor window = centered_window(a, spectra.real.dtype(), length);
  if (a.flag("return_complex")) fail(ErrorCode::unsupported, "it gives only real signals");
  const Window places{{length, a.integer("hop_length", length / 4)}};
  const int64_t total = element_count({spectra.real.extent(-1) - 1, places[0].stride}) + length;
  const auto overlapped = [&](const Tensor& frames) {
    return on_images(frames, 1,
                     [&](const Tensor& x) { return ops::fold_columns(x, {total}, places); });
  };
  const Tensor frames =
      transform(spectra, Transform::to_real, -2, length, a.flag("normalized") ? 0.5 : 1).real;
  const Tensor envelope = overlapped(broadcast_to(window * window, {length, frames.extent(-1)}));
  const Tensor signal = squeeze(overlapped(frames * window) / envelope, -2);
  const int64_t margin = a.flag("center", true) ? length / 2 : 0;
  return ops::pad_axis(signal, -1, -margin,
                       element_count({a.integer("length", total - 2 * margin)}) + margin - total,
                       0);
}

template <int direction>
Tensor shift_spectrum(Args a) {
  const Axes axes = a.has("dim") ? a.axes() : axis_range(0, a.self().rank());
  Shape shifts = permuted(with_an_axis(a.self()).shape(), axes);
  for (int64_t& shift : shifts) shift = direction * (shift / 2);
  return xp::roll(a.self(), shifts, axes);
}

}  // namespace

Rows complex_rows() {
  using enum Transform;
  constexpr Gives complex = Gives::complex;
  constexpr std::string_view spectrum = "self:any, s, dim, norm";
  return {
      {"complex", "real, imag",
       [](Args a) { return xp::broadcast_arrays(std::array{a.self(), a.tensor("imag")}); },
       complex},
      {"_to_copy", "self:any, dtype:complex_type", convert, complex},
      {"polar", "abs, angle", from_polar, complex},
      {"view_as_complex", "self", from_pairs, Gives::complex_view},
      {"view_as_real", "self:complex", [](Args a) { return ops::stack(a.tensors("self"), -1); },
       Gives::view},
      {"real", "self:any", [](Args a) { return a.complex("self").real; }, Gives::view},
      {"imag", "self:complex", [](Args a) { return a.complex("self").imaginary; }, Gives::view},
      {"abs", "self:complex", magnitude},
      {"angle", "self:complex",
       [](Args a) { return xp::atan2(a.complex("self").imaginary, a.complex("self").real); }},
      {"conj _conj conj_physical", "self:complex",
       [](Args a) { return Tensors{a.complex("self").real, -a.complex("self").imaginary}; },
       complex},
      {"clone", "self:complex", [](Args a) { return a.tensors("self"); }, complex},
      {"add", "self:complex, other:any", part_by_part<operator+ >, complex},
      {"add", "self, other:complex", part_by_part<operator+ >, complex},
      {"sub", "self:complex, other:any", part_by_part<operator- >, complex},
      {"mul", "self:complex, other:any", multiply, complex},
      {"mul", "self, other:complex", multiply, complex},
      {"div", "self:complex, other", divide_by_real, complex},
      {"fft_fft", spectrum, fourier<forward, 1>, complex},
      {"fft_fft2", spectrum, fourier<forward, 2>, complex},
      {"fft_fftn", spectrum, fourier<forward, 0>, complex},
      {"fft_ifft", spectrum, fourier<inverse, 1>, complex},
      {"fft_ifft2", spectrum, fourier<inverse, 2>, complex},
      {"fft_ifftn", spectrum, fourier<inverse, 0>, complex},
      {"fft_rfft", spectrum, fourier<of_real, 1>, complex},
      {"fft_rfft2", spectrum, fourier<of_real, 2>, complex},
      {"fft_rfftn", spectrum, fourier<of_real, 0>, complex},
      {"fft_irfft", spectrum, real_fourier<1>},
      {"fft_irfft2", spectrum, real_fourier<2>},
      {"fft_irfftn", spectrum, real_fourier<0>},
      {"_fft_r2c", "self, dim, normalization, onesided", core_fourier, complex},
      {"_fft_c2c", "self:complex, dim, normalization, forward", core_fourier, complex},
      {"_fft_c2r", "self:complex, dim, normalization, last_dim_size", core_real_fourier},
      {"fft_fftshift", "self, dim", shift_spectrum<1>},
      {"fft_ifftshift", "self, dim", shift_spectrum<-1>},
      {"istft",
       "self:complex, n_fft, hop_length, win_length, window, center, normalized, onesided, length, "
       "return_complex",
       inverse_short_time_fourier},
      {"stft",
       "self, n_fft, hop_length, win_length, window, normalized, onesided, return_complex:True, "
       "align_to_window:None",
       short_time_fourier, complex},
      {"stft",
       "self, n_fft, hop_length, win_length, window, normalized:bool, onesided, return_complex, "
       "align_to_window:None",
       [](Args a) { return ops::stack(short_time_fourier(a), -1); }},
  };
}

}  // namespace tercel::pytorch
