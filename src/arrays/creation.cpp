#include <algorithm>

#include "arrays/types.h"
#include "core/fail.h"
#include "ops/axes.h"
#include "tercel/creation.h"

namespace tercel::xp {
namespace {

__extension__ using Wide = __int128;

Wide to_wide(const Number& number) {
  return std::visit([](auto value) { return static_cast<Wide>(value); }, number);
}

/// Its low 64 bits, with which sums and products wrap to the right result.
Tensor wrapped(Wide value) { return astype(static_cast<int64_t>(value), DType::i64); }

Tensor integer_range(Wide start, Wide stop, Wide step, DType dtype, std::string_view device) {
  const Wide count = std::max<Wide>((stop - start + step - (step > 0 ? 1 : -1)) / step, 0);
  if (count > 0 && is_integer(dtype)) {
    for (const Wide end : {start, start + (count - 1) * step}) {
      expect_value(end < 0 ? Number{static_cast<int64_t>(end)} : static_cast<uint64_t>(end), dtype);
    }
  }
  Tensor range = tercel::arange(DType::i64, 0, static_cast<double>(count), 1, device);
  if (step != 1) range = range * wrapped(step);
  return astype(start == 0 ? range : range + wrapped(start), dtype);
}

/// How far above the main diagonal each element of `x` lies.
Tensor heights_in(const Tensor& x) {
  require(x.rank() >= 2, "a triangle is cut from matrices, not from {}", x.shape());
  return ops::positions(x, -1) - ops::positions(x, -2);
}

}  // namespace

Tensor full(const Shape& shape, const Number& fill, std::optional<DType> dtype,
            std::string_view device) {
  return broadcast_to(adopt(to_array(fill, dtype.value_or(default_type(fill))), device), shape);
}

Tensor arange(const Number& start, const Number& stop, const Number& step,
              std::optional<DType> dtype, std::string_view device) {
  require(to_double(step) != 0, "the step of a range cannot be 0");
  if (is_float(result_type(result_type(default_type(start), stop), step))) {
    return tercel::arange(dtype.value_or(DType::f32), to_double(start), to_double(stop),
                          to_double(step), device);
  }
  return integer_range(to_wide(start), to_wide(stop), to_wide(step), dtype.value_or(DType::i64),
                       device);
}

Tensor linspace(double start, double stop, int64_t count, DType dtype, bool endpoint,
                std::string_view device) {
  require(count >= 0, "cannot space out {} numbers", count);
  const double intervals = std::max<double>(static_cast<double>(count) - (endpoint ? 1 : 0), 1);
  const Tensor steps = tercel::arange(DType::f64, 0, static_cast<double>(count), 1, device);
  const Tensor spaced = steps * ((stop - start) / intervals) + start;
  return astype(xp::where(xp::equal(steps, intervals), stop, spaced), dtype);
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  return xp::where(xp::less_equal(heights_in(x), diagonal), x, ops::zero_of(x.dtype()));
}

Tensor triu(const Tensor& x, int64_t diagonal) {
  return xp::where(xp::greater_equal(heights_in(x), diagonal), x, ops::zero_of(x.dtype()));
}

std::vector<Tensor> meshgrid(std::span<const Tensor> lists, bool cartesian) {
  const auto rank = static_cast<int>(lists.size());
  std::vector<Tensor> lines;
  for (int axis = 0; axis < rank; ++axis) {
    require(lists[axis].rank() == 1, "meshgrid takes lists, not {}", lists[axis].shape());
    Shape shape = Shape::filled(rank, 1);
    shape[cartesian && rank > 1 && axis < 2 ? 1 - axis : axis] = lists[axis].size();
    lines.push_back(reshape(lists[axis], shape));
  }
  return broadcast_arrays(lines);
}

}  // namespace tercel::xp
