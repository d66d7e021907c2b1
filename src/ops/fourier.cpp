// A short transform is a product with a constant matrix. A long one is made of short ones: by
// Cooley and Tukey's method if its length has factors, and otherwise by Bluestein's.

#include "ops/fourier.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/fail.h"
#include "ops/axes.h"

namespace tercel::ops {
namespace {

// Up to this many multiplications for each sample, one product is quicker than the transpositions
// that splitting it takes. That is a real signal of 512, one-sided, or a complex one of 128.
constexpr int64_t most_multiplications = 514;

// Keeps the squares of positions within int64.
constexpr int64_t longest = int64_t{1} << 31;

template <class Function>
Complex each_part(const Complex& x, const Function& function) {
  return {function(x.real), x.imaginary ? function(x.imaginary) : Tensor()};
}

/// `b` has both parts.
template <class Multiply>
Complex product(const Complex& a, const Complex& b, const Multiply& multiply) {
  Complex result{multiply(a.real, b.real), multiply(a.real, b.imaginary)};
  if (!a.imaginary) return result;
  return {result.real + multiply(a.imaginary, -b.imaginary),
          result.imaginary + multiply(a.imaginary, b.real)};
}

Complex operator*(const Complex& a, const Complex& b) { return product(a, b, std::multiplies()); }

Complex resized(const Complex& x, int64_t length) {
  return each_part(x,
                   [&](const Tensor& y) { return pad_axis(y, -1, 0, length - y.extent(-1), 0); });
}

/// exp(sign * 2 pi i * exponents / n)
Complex roots(const Tensor& exponents, int64_t n, int sign, DType dtype) {
  const Tensor angles = cast(iota(n), DType::f64) * (sign * 2 * std::numbers::pi / n);
  return each_part({cos(angles), sin(angles)}, [&](const Tensor& table) {
    // Quarter turns are exact, so that what is real in theory comes out real.
    return take(cast(where(less(abs(table), 1e-14), 0, table), dtype), remainder(exponents, n), 0);
  });
}

Tensor products_of_positions(int64_t rows, int64_t columns) {
  return expand_dims(iota(rows), 1) * iota(columns);
}

Complex transform(const Complex& x, int64_t n, int64_t bins, int sign);

/// The samples as a matrix of `rows`: its columns are transformed, turned, and then its rows.
Complex by_factors(const Complex& x, int64_t rows, int64_t columns, int64_t bins, int sign) {
  const int64_t n = rows * columns;
  const Complex matrix = each_part(resized(x, n), [&](const Tensor& y) {
    return matrix_transpose(reshape(y, {-1, rows, columns}));
  });
  const Complex turned = transform(matrix, rows, rows, sign) *
                         roots(products_of_positions(columns, rows), n, sign, x.real.dtype());
  const int64_t kept = (bins + rows - 1) / rows;
  Shape shape = x.real.shape();
  shape.back() = kept * rows;
  return resized(each_part(transform(each_part(turned, matrix_transpose), columns, kept, sign),
                           [&](const Tensor& y) { return reshape(matrix_transpose(y), shape); }),
                 bins);
}

/// As a convolution with a chirp, which may be padded to a length that has factors.
Complex by_chirp(const Complex& x, int64_t n, int64_t bins, int sign) {
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n - 1));
  const auto chirp = [&](const Tensor& at, int direction) {
    return roots(at * at, 2 * n, direction, x.real.dtype());
  };
  const Complex filter = each_part(
      transform(chirp(minimum(iota(padded), padded - iota(padded)), -sign), padded, padded, -1),
      [&](const Tensor& y) { return y / padded; });
  const Complex spectrum = transform(x * chirp(iota(x.real.extent(-1)), sign), padded, padded, -1);
  return transform(spectrum * filter, padded, bins, 1) * chirp(iota(bins), sign);
}

/// The first `bins` of the transform of length `n`. `x` has up to `n` samples, and zeros follow.
Complex transform(const Complex& x, int64_t n, int64_t bins, int sign) {
  if (x.real.size() == 0) return resized({x.real, x.real}, bins);
  if (bins * (x.imaginary ? 4 : 2) <= most_multiplications) {
    const Tensor exponents = products_of_positions(x.real.extent(-1), bins);
    return product(x, roots(exponents, n, sign, x.real.dtype()), matmul);
  }
  auto factor = static_cast<int64_t>(std::sqrt(n));
  while (n % factor != 0) --factor;
  return factor > 1 ? by_factors(x, factor, n / factor, bins, sign) : by_chirp(x, n, bins, sign);
}

Complex at_most(const Complex& x, int64_t count) {
  return resized(x, std::min(x.real.extent(-1), count));
}

void check_length(int64_t length) {
  require(length > 0 && length < longest, "a Fourier transform cannot have the length {}", length);
}

}  // namespace

Complex fft(const Complex& x, int64_t length, bool one_sided) {
  check_length(length);
  return transform(at_most(x, length), length, one_sided ? length / 2 + 1 : length, -1);
}

Complex inverse_fft(const Complex& x, int64_t length) {
  check_length(length);
  return each_part(transform(at_most(x, length), length, length, 1),
                   [&](const Tensor& y) { return y / length; });
}

// A bin and its mirror image have the same real part in the result.
Tensor inverse_real_fft(const Complex& x, int64_t length) {
  check_length(length);
  const Complex half = at_most(x, length / 2 + 1);
  const Tensor is_own_mirror = equal(remainder(2 * iota(half.real.extent(-1)), length), 0);
  const Tensor copies = cast(where(is_own_mirror, 1, 2), x.real.dtype());
  return inverse_fft(each_part(half, [&](const Tensor& y) { return y * copies; }), length).real;
}

// Frames are gathered in the longest stretches that all of them are made of.
Tensor frames_of(const Tensor& x, int64_t length, int64_t step) {
  require(step > 0 && length > 0 && length <= x.extent(-1),
          "frames of {} samples, {} apart, do not fit in a signal of {}", length, step,
          x.extent(-1));
  step = std::min(step, x.extent(-1));
  const int64_t count = (x.extent(-1) - length) / step + 1;
  const int64_t stretch = std::gcd(length, step);
  const int64_t stretches = x.extent(-1) / stretch;
  const Tensor table = split_axis(slice(x, -1, 0, stretches * stretch), -1, stretches);
  const int64_t hop = step / stretch;
  const Tensor picks = expand_dims(iota(count), 1) * hop + iota(length / stretch);
  return merge_axes(take(table, picks, -2), x.rank(), x.rank() + 2);
}

}  // namespace tercel::ops
