#pragma once

// The functions of the Python array API standard, without complex numbers. Unlike those of
// tercel/functions.h, over which they are written, they promote types. What that header or
// tercel/creation.h does as the standard says, such as `reshape` and `eye`, is not repeated.

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tercel/functions.h"

namespace tercel::xp {

// Types

/// Only an integer past the range of int64 is a uint64_t.
using Number = std::variant<bool, int64_t, uint64_t, double>;

/// A tensor, or a number that takes the type of the tensor beside it if that is of its kind or a
/// higher one. The kinds rise from bool to integer to float.
struct Term {
  Term(Tensor x) : tensor(std::move(x)) {}  // NOLINT(*-explicit-*)
  Term(Number value) : number(value) {}     // NOLINT(*-explicit-*)
  template <class T>
    requires std::is_arithmetic_v<T>
  Term(T value) : number(value) {}  // NOLINT(*-explicit-*)

  Tensor tensor;
  Number number;  ///< If there is no tensor.
};

/// The narrowest type that holds both. Across kinds, it is the type of the higher kind.
DType result_type(DType a, DType b);
DType result_type(DType a, const Number& b);
/// bool, int64 or float32.
DType default_type(const Number& number);
bool can_cast(DType from, DType to);

/// `x` as a tensor of that type. An integer that the type does not hold is refused.
Tensor astype(const Term& x, DType dtype);

// Creation

/// These two stay exact where a double would not hold their numbers.
Tensor full(const Shape& shape, const Number& fill, std::optional<DType> dtype = {},
            std::string_view device = "cpu");
Tensor arange(const Number& start, const Number& stop, const Number& step = 1,
              std::optional<DType> dtype = {}, std::string_view device = "cpu");
Tensor linspace(double start, double stop, int64_t count, DType dtype = DType::f32,
                bool endpoint = true, std::string_view device = "cpu");
/// `diagonal` counts upward from the main one.
Tensor tril(const Tensor& x, int64_t diagonal = 0);
Tensor triu(const Tensor& x, int64_t diagonal = 0);
/// With `cartesian`, the first two axes change places.
std::vector<Tensor> meshgrid(std::span<const Tensor> lists, bool cartesian = true);

// Functions of one element

/// `x` if it holds floats, and otherwise as float32: what `sin` and its like are applied to.
Tensor as_floats(const Tensor& x);

Tensor bitwise_invert(const Tensor& x);
Tensor isfinite(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
Tensor logical_not(const Tensor& x);
Tensor reciprocal(const Tensor& x);
Tensor signbit(const Tensor& x);
Tensor square(const Tensor& x);
Tensor trunc(const Tensor& x);

// Functions of two or three elements

Tensor add(const Term& a, const Term& b);
Tensor subtract(const Term& a, const Term& b);
Tensor multiply(const Term& a, const Term& b);
/// Integers give float32.
Tensor divide(const Term& a, const Term& b);
Tensor floor_divide(const Term& a, const Term& b);
Tensor remainder(const Term& a, const Term& b);
Tensor pow(const Term& a, const Term& b);
Tensor maximum(const Term& a, const Term& b);
Tensor minimum(const Term& a, const Term& b);
Tensor atan2(const Term& y, const Term& x);
Tensor copysign(const Term& magnitude, const Term& sign);
Tensor hypot(const Term& a, const Term& b);
Tensor logaddexp(const Term& a, const Term& b);
Tensor nextafter(const Term& from, const Term& toward);
Tensor equal(const Term& a, const Term& b);
Tensor not_equal(const Term& a, const Term& b);
Tensor less(const Term& a, const Term& b);
Tensor less_equal(const Term& a, const Term& b);
Tensor greater(const Term& a, const Term& b);
Tensor greater_equal(const Term& a, const Term& b);
Tensor logical_and(const Term& a, const Term& b);
Tensor logical_or(const Term& a, const Term& b);
Tensor logical_xor(const Term& a, const Term& b);
Tensor bitwise_and(const Term& a, const Term& b);
Tensor bitwise_or(const Term& a, const Term& b);
Tensor bitwise_xor(const Term& a, const Term& b);
Tensor bitwise_left_shift(const Term& a, const Term& b);
Tensor bitwise_right_shift(const Term& a, const Term& b);
Tensor where(const Tensor& condition, const Term& a, const Term& b);
Tensor clip(const Tensor& x, const std::optional<Term>& low, const std::optional<Term>& high);

// Indexing

/// Python's `start:stop:step`.
struct Slice {
  std::optional<int64_t> start = {};
  std::optional<int64_t> stop = {};
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

/// One entry between the brackets. A tensor holds integers, or is a mask.
using Index = std::variant<int64_t, Slice, NewAxis, Ellipsis, Tensor>;

/// NumPy's `x[key]`. A mask is computed at once, since the result's shape depends on it.
Tensor get_item(const Tensor& x, std::span<const Index> key);
/// What `x` would hold after NumPy's `x[key] = value`. Of repeated positions, the last wins.
Tensor set_item(const Tensor& x, std::span<const Index> key, const Term& value);
/// Without an axis, `x` counts as flat.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis = {});
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis = -1);

// Manipulation

/// Some axes, or all of them if there is no list.
using AnyAxes = std::optional<Axes>;

Shape broadcast_shapes(std::span<const Shape> shapes);
std::vector<Tensor> broadcast_arrays(std::span<const Tensor> tensors);
/// Without an axis, the parts count as flat.
Tensor concat(std::span<const Tensor> parts, std::optional<int64_t> axis = 0);
Tensor stack(std::span<const Tensor> parts, int64_t axis = 0);
std::vector<Tensor> unstack(const Tensor& x, int64_t axis = 0);
/// `axes` are those of the result.
Tensor expand_dims(const Tensor& x, const Axes& axes);
Tensor squeeze(const Tensor& x, const Axes& axes);
Tensor flip(const Tensor& x, const AnyAxes& axes = {});
Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);
/// `repeats` is one count, or a count for each position, and is computed at once.
Tensor repeat(const Tensor& x, const Term& repeats, std::optional<int64_t> axis = {});
/// Without axes, `x` counts as flat.
Tensor roll(const Tensor& x, const Shape& shifts, const AnyAxes& axes = {});
Tensor tile(const Tensor& x, const Shape& repetitions);

// Statistics. Sums and products of integers and booleans have 64 bits, unless `dtype` is given.

Tensor sum(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false,
           std::optional<DType> dtype = {});
Tensor prod(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false,
            std::optional<DType> dtype = {});
Tensor mean(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false);
/// Divides by the count less `correction`.
Tensor var(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false, double correction = 0);
Tensor stddev(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false,
              double correction = 0);
Tensor max(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false);
Tensor min(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false);
Tensor all(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false);
Tensor any(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false);
Tensor count_nonzero(const Tensor& x, const AnyAxes& axes = {}, bool keepdims = false);
/// Only a list may go without an axis.
Tensor cumulative_sum(const Tensor& x, std::optional<int64_t> axis = {},
                      std::optional<DType> dtype = {}, bool include_initial = false);
Tensor cumulative_prod(const Tensor& x, std::optional<int64_t> axis = {},
                       std::optional<DType> dtype = {}, bool include_initial = false);
Tensor diff(const Tensor& x, int64_t axis = -1, int64_t order = 1, const Tensor& prepend = {},
            const Tensor& append = {});

// Searching and sorting. Sorts are stable, and put NaN after the numbers.

/// The first position of the extreme, or of a NaN. Without an axis, `x` counts as flat.
Tensor argmax(const Tensor& x, std::optional<int64_t> axis = {}, bool keepdims = false);
Tensor argmin(const Tensor& x, std::optional<int64_t> axis = {}, bool keepdims = false);
Tensor argsort(const Tensor& x, int64_t axis = -1, bool descending = false);
Tensor sort(const Tensor& x, int64_t axis = -1, bool descending = false);
/// Where each value would go in the list `sorted`: before its equals, or after them if `right`.
Tensor searchsorted(const Tensor& sorted, const Term& values, bool right = false);
Tensor isin(const Term& values, const Term& set);

/// The coordinates along each axis. This computes `x`, as `unique_all` does.
std::vector<Tensor> nonzero(const Tensor& x);

struct Unique {
  Tensor values;           ///< Sorted. Each NaN is distinct.
  Tensor indices;          ///< Where each first occurs in the flattened tensor.
  Tensor inverse_indices;  ///< Which of the values each element is.
  Tensor counts;
};
Unique unique_all(const Tensor& x);

// Linear algebra

Tensor matmul(const Tensor& a, const Tensor& b);
Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& axes_of_a, const Axes& axes_of_b);
/// Contracts the last `count` axes of `a` with the first of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, int64_t count = 2);
Tensor vecdot(const Tensor& a, const Tensor& b, int64_t axis = -1);
/// As NumPy's.
Tensor einsum(std::string_view equation, std::span<const Tensor> operands);

}  // namespace tercel::xp
