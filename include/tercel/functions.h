#pragma once

// The graph builder. Each function checks its operands at once and throws `Error` on a mismatch.
// Operands broadcast as in NumPy but never change type, and negative axes count from the end.

#include <optional>
#include <span>
#include <vector>

#include "tercel/tensor.h"
#include "tercel/window.h"

namespace tercel {

// Sources

Tensor full(DType dtype, const Shape& shape, double value);
/// 0, 1, ..., count - 1, as int64.
Tensor iota(int64_t count);
/// The uint32 words of the Philox4x32-10 stream that `key`, of two uint64, names: a seed, and the
/// number of a draw. Every device gives the same.
Tensor random_bits(const Tensor& key, const Shape& shape);

// Functions of one element

Tensor cast(const Tensor& x, DType dtype);
/// The same bits, as another type of the same width.
Tensor bitcast(const Tensor& x, DType dtype);
Tensor abs(const Tensor& x);
Tensor negative(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor isnan(const Tensor& x);
Tensor logical_not(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor gelu(const Tensor& x);
Tensor gelu_tanh(const Tensor& x);
Tensor hard_swish(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double slope);
/// min(max(x, low), high). NaN stays NaN.
Tensor clip(const Tensor& x, double low, double high);

// Functions of two or three elements

/// A tensor, or a number that takes the type of the tensor beside it.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}  // NOLINT(*-explicit-*)
  Operand(double number) : number_(number) {}             // NOLINT(*-explicit-*)

  Tensor beside(const Operand& other) const;

 private:
  Tensor tensor_;
  std::optional<double> number_;
};

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// Integers truncate toward zero, and give 0 when divided by 0.
Tensor operator/(const Operand& a, const Operand& b);
inline Tensor operator-(const Tensor& x) { return negative(x); }
Tensor pow(const Operand& a, const Operand& b);
/// Takes the sign of `b`, as Python's % does.
Tensor remainder(const Operand& a, const Operand& b);
/// Takes the sign of `a`, as C's fmod does.
Tensor fmod(const Operand& a, const Operand& b);
/// NaN if either operand is.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor less_equal(const Operand& a, const Operand& b);
inline Tensor greater(const Operand& a, const Operand& b) { return less(b, a); }
inline Tensor greater_equal(const Operand& a, const Operand& b) { return less_equal(b, a); }
/// On integers and on booleans.
Tensor bitwise_and(const Operand& a, const Operand& b);
Tensor bitwise_or(const Operand& a, const Operand& b);
Tensor bitwise_xor(const Operand& a, const Operand& b);
Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

// Views

/// One extent may be -1, which stands for what the others leave.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor expand_dims(const Tensor& x, int64_t axis);
Tensor squeeze(const Tensor& x, int64_t axis);
/// Axis `i` of the result is axis `order[i]` of `x`.
Tensor permute_dims(const Tensor& x, const Axes& order);
Tensor swap_axes(const Tensor& x, int64_t a, int64_t b);
Tensor matrix_transpose(const Tensor& x);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// `count` positions along `axis`, from `start` and `step` apart. All must lie inside `x`.
Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);

// Rearrangement

Tensor concat(std::span<const Tensor> parts, int64_t axis);
/// The converse of `slice`: `x` with `stretch` in place of its positions from `start` on.
Tensor update(const Tensor& x, const Tensor& stretch, int64_t axis, int64_t start);
/// Surrounds `x` with `value`. A negative amount crops.
Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Operand& value);
/// Replaces `axis` with the axes of `indices` (int32 or int64). Negative indices count from the
/// end; one out of range is an error when the graph runs.
Tensor take(const Tensor& x, const Tensor& indices, int64_t axis);

/// How an update joins the value that is there.
enum class Merge : uint8_t { replace, add, multiply, maximum, minimum };

/// The converse of `take` along the first axis: `x` with `updates` merged, in order, into the rows
/// that `indices` name.
Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates,
               Merge merge = Merge::replace);
/// The int64 positions along `axis` of the `count` smallest elements, or the largest if
/// `descending`, in that order. Equal elements keep their order, and NaN is larger than any number.
Tensor argsort(const Tensor& x, int64_t axis, int64_t count, bool descending = false);

// Reductions. An empty list of axes reduces nothing.

Tensor sum(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor prod(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor mean(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor max(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor min(const Tensor& x, const Axes& axes, bool keepdims = false);
Tensor cumulative_sum(const Tensor& x, int64_t axis);
Tensor cumulative_prod(const Tensor& x, int64_t axis);

// Layers. Images are [batch, channels, spatial...], whatever layout a device gives them.

/// As NumPy's matmul.
Tensor matmul(const Tensor& a, const Tensor& b);
/// `weights` is [outputs, channels / groups, window...].
Tensor conv(const Tensor& x, const Tensor& weights, const Window& window, int64_t groups = 1);
/// Padding never wins.
Tensor max_pool(const Tensor& x, const Window& window);
/// Padding counts as zero.
Tensor sum_pool(const Tensor& x, const Window& window);
Tensor softmax(const Tensor& x, int64_t axis);
Tensor log_softmax(const Tensor& x, int64_t axis);
/// (x - mean) / sqrt(variance + epsilon) over the last `axis_count` axes.
Tensor layer_norm(const Tensor& x, int axis_count, double epsilon);
/// x / sqrt(mean(x^2) + epsilon) over the last `axis_count` axes.
Tensor rms_norm(const Tensor& x, int axis_count, double epsilon);
/// softmax(scale * query @ key^T + mask) @ value, over [..., positions, features] operands whose
/// leading axes broadcast. `mask` is optional.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, double scale,
                 const Tensor& mask = {});

/// What a recurrent layer gives.
struct Recurrence {
  Tensor sequence;  ///< [steps, batch, hidden]
  Tensor hidden;    ///< [batch, hidden], after the last step
  Tensor cell;      ///< [batch, hidden], from an LSTM only
};

/// `projected` is [steps, batch, 4 * hidden]: the inputs times their weights, plus all biases.
/// `weights` is [hidden, 4 * hidden]. The gates are ordered input, output, forget, candidate.
Recurrence lstm(const Tensor& projected, const Tensor& weights, const Tensor& hidden,
                const Tensor& cell);

/// As `lstm`, with the gates update, reset, candidate. `candidate_bias` is [hidden] and is added to
/// the candidate's recurrent product. The reset gate scales that sum if `reset_after_product`, and
/// otherwise the state that enters the product.
Recurrence gru(const Tensor& projected, const Tensor& weights, const Tensor& hidden,
               const Tensor& candidate_bias, bool reset_after_product);

}  // namespace tercel
