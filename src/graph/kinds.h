#pragma once

// The kinds of node in the IR. Each lists its operands in its comment, and its attributes in
// `fields()`, from which fingerprints and labels are made. A node has one result, whose type and
// shape stand in the node; tercel/functions.h holds the rules that give them.

#include <memory>
#include <string_view>
#include <tuple>
#include <variant>

#include "graph/custom.h"
#include "graph/weight.h"
#include "tercel/functions.h"
#include "tercel/window.h"

namespace tercel::kind {

// Sources

/// Elements that come when the graph runs. `value` holds them if they are known already.
struct Input {
  static constexpr std::string_view name = "input";
  Fingerprint identity;
  Array value;
  auto fields() const { return std::tie(identity); }
};

struct Constant {
  static constexpr std::string_view name = "constant";
  std::shared_ptr<const Weight> weight;
  auto fields() const { return std::tie(weight->identity()); }
};

/// 0, 1, 2, ... as int64.
struct Iota {
  static constexpr std::string_view name = "iota";
};

/// (uint64 key [2])
struct RandomBits {
  static constexpr std::string_view name = "random_bits";
};

// Elementwise kinds. Their operands broadcast.

/// (x)
struct Unary {
  static constexpr std::string_view name = "unary";
  // clang-format off
  enum class Function : uint8_t {
    abs, negative, sign, floor, ceil, round, sqrt, exp, log, sin, cos, tanh, erf, isnan,
    logical_not, sigmoid, silu, gelu, gelu_tanh, hard_swish,
    leaky_relu,  ///< with the slope `alpha`
    clip,        ///< to [alpha, beta], on floats
    expm1, log1p, tan, asin, acos, atan, sinh, cosh, asinh, acosh, atanh,
  };
  // clang-format on
  Function function;
  double alpha = 0;
  double beta = 0;
  auto fields() const { return std::tie(function, alpha, beta); }
};

/// (a, b), of one type
struct Binary {
  static constexpr std::string_view name = "binary";
  // clang-format off
  enum class Function : uint8_t {
    add, subtract, multiply, divide, pow, remainder, fmod, maximum, minimum,
    equal, less, less_equal, bitwise_and, bitwise_or, bitwise_xor,
  };
  // clang-format on
  Function function;
  auto fields() const { return std::tie(function); }
};

/// (condition, a, b)
struct Select {
  static constexpr std::string_view name = "select";
};

/// (x), converted as `convert` in core/elements.h does, or else with its bits kept
struct Cast {
  static constexpr std::string_view name = "cast";
  bool keeps_bits = false;
  auto fields() const { return std::tie(keeps_bits); }
};

/// (f32 x, f32 scale, zero point): round(x / scale) + zero point, cast to the zero point's 8 bits
struct Quantize {
  static constexpr std::string_view name = "quantize";
};

/// (8-bit x, f32 scale, zero point): (x - zero point) * scale
struct Dequantize {
  static constexpr std::string_view name = "dequantize";
};

// Views: the same elements, seen another way. Each takes (x).

struct Reshape {
  static constexpr std::string_view name = "reshape";
};

struct Transpose {
  static constexpr std::string_view name = "transpose";
  Axes order;
  auto fields() const { return std::tie(order); }
};

struct Broadcast {
  static constexpr std::string_view name = "broadcast";
};

struct Slice {
  static constexpr std::string_view name = "slice";
  int axis;
  int64_t start;
  int64_t step;
  auto fields() const { return std::tie(axis, start, step); }
};

// Rearrangement

/// (parts...), none of them empty along the axis
struct Concat {
  static constexpr std::string_view name = "concat";
  int axis;
  auto fields() const { return std::tie(axis); }
};

/// (x, stretch). Gives `x` with the stretch in place of its positions from `start` on.
struct Update {
  static constexpr std::string_view name = "update";
  int axis;
  int64_t start;
  auto fields() const { return std::tie(axis, start); }
};

/// (x, value without axes). No amount is negative; what comes after follows from the shape.
struct Pad {
  static constexpr std::string_view name = "pad";
  Shape before;
  auto fields() const { return std::tie(before); }
};

/// (x, int64 indices)
struct Gather {
  static constexpr std::string_view name = "gather";
  int axis;
  auto fields() const { return std::tie(axis); }
};

/// (x [rows, ...], int64 indices [n], updates [n, ...]). Gives `x` with each update, in order,
/// merged into the row that its index names.
struct Scatter {
  static constexpr std::string_view name = "scatter";
  Merge merge;
  auto fields() const { return std::tie(merge); }
};

/// (x). The int64 positions of the first elements in sorted order, as many as the shape says.
struct ArgSort {
  static constexpr std::string_view name = "argsort";
  int axis;
  bool descending;
  auto fields() const { return std::tie(axis, descending); }
};

// Reductions and contractions

/// (x)
struct Cumulative {
  static constexpr std::string_view name = "cumulative";
  int axis;
  Merge merge;  ///< Adds or multiplies.
  auto fields() const { return std::tie(axis, merge); }
};

/// (x). The axes are sorted, and stay in the result with extent 1.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  enum class Function : uint8_t { sum, prod, mean, max, min };
  Function function;
  Axes axes;
  auto fields() const { return std::tie(function, axes); }
};

/// (a [..., m, k], b [..., k, n]), whose leading axes broadcast
struct MatMul {
  static constexpr std::string_view name = "matmul";
};

/// (x, weights)
struct Conv {
  static constexpr std::string_view name = "conv";
  Window window;
  int64_t groups;
  auto fields() const { return std::tie(window, groups); }
};

/// (x)
struct Pool {
  static constexpr std::string_view name = "pool";
  enum class Function : uint8_t { max, sum };
  Function function;
  Window window;
  auto fields() const { return std::tie(function, window); }
};

// Fused kinds. graph/spellings.h writes each in simpler kinds.

/// (x)
struct Softmax {
  static constexpr std::string_view name = "softmax";
  int axis;
  bool logarithm;
  auto fields() const { return std::tie(axis, logarithm); }
};

/// (x), over its last axes. Without `centered` the mean is left in, as in RMS normalization.
struct Normalize {
  static constexpr std::string_view name = "normalize";
  int axis_count;
  bool centered;
  double epsilon;
  auto fields() const { return std::tie(axis_count, centered, epsilon); }
};

/// (query, key, value), then optionally a mask, and after that booleans. Where those are false, the
/// mask stands in for the score and is not added to it.
struct Attention {
  static constexpr std::string_view name = "attention";
  double scale;
  /// Weights that would be NaN are 0, as PyTorch has it for a query with no key left.
  bool zeroes_nan = false;
  auto fields() const { return std::tie(scale, zeroes_nan); }
};

/// (projected, weights, hidden, cell). Gives each step's hidden state and then the last cell
/// state, as [steps + 1, batch, hidden].
struct Lstm {
  static constexpr std::string_view name = "lstm";
};

/// (projected, weights, hidden, candidate bias). Gives [steps, batch, hidden].
struct Gru {
  static constexpr std::string_view name = "gru";
  bool reset_after_product;
  auto fields() const { return std::tie(reset_after_product); }
};

/// (a, b, a's one zero point, b's for each feature), all of 8 bits. Gives int32.
struct QuantizedMatMul {
  static constexpr std::string_view name = "quantized_matmul";
};

/// Likewise. Padding stands for zero, not for the byte 0.
struct QuantizedConv : Conv {
  static constexpr std::string_view name = "quantized_conv";
};

/// (a [..., m, k], uint8 codes [n, blocks, block * bits / 8], f32 scales [n, blocks], f32 zero
/// points [n, blocks]). `a` times the [k, n] matrix of (code - zero point) * scale, where a byte
/// holds its first code in its lowest bits, and the last block may reach past k.
struct BlockMatMul {
  static constexpr std::string_view name = "block_matmul";
  int bits;
  int64_t block;
  /// Each block of a row of `a` is first rounded to 127ths of its largest magnitude.
  bool rounds_inputs = false;
  auto fields() const { return std::tie(bits, block, rounds_inputs); }
};

/// (x, int64 indices [taps, n], all within the axis, weights [taps, n]). Each of the n new
/// positions along the axis is a weighted sum of the old ones that its taps name.
struct Blend {
  static constexpr std::string_view name = "blend";
  int axis;
  auto fields() const { return std::tie(axis); }
};

/// (x, values, of the shape of a pool of `x`). Zeros like `x`, with each value added where its
/// window has its first largest element.
struct Unpool {
  static constexpr std::string_view name = "unpool";
  Window window;
  auto fields() const { return std::tie(window); }
};

/// (x, y, of the shape of a convolution of `x`). For each weight of that convolution, the sum of
/// the products of the elements of `x` and `y` that it joins.
struct Correlate {
  static constexpr std::string_view name = "correlate";
  Window window;
  int64_t groups;
  auto fields() const { return std::tie(window, groups); }
};

/// (x, direction). How the normalized `x` changes as `x` moves that way.
struct NormalizeSlope {
  static constexpr std::string_view name = "normalize_slope";
  Normalize norm;
  auto fields() const { return norm.fields(); }
};

/// (query, key, value, weighting), all with the same leading axes and features, then optionally a
/// mask. The slopes of sum(attention * weighting) by the first three, joined along the positions.
struct AttentionSlopes {
  static constexpr std::string_view name = "attention_slopes";
  Attention attention;
  auto fields() const { return attention.fields(); }
};

/// (whatever its kernel takes)
struct Custom {
  static constexpr std::string_view name = "custom";
  std::shared_ptr<const CustomKernel> kernel;
  auto fields() const { return std::tie(kernel->identity); }
};

using Any =
    std::variant<Input, Constant, Iota, RandomBits, Unary, Binary, Select, Cast, Quantize,
                 Dequantize, Reshape, Transpose, Broadcast, Slice, Concat, Update, Pad, Gather,
                 Scatter, ArgSort, Cumulative, Reduce, MatMul, Conv, Pool, Softmax, Normalize,
                 Attention, Lstm, Gru, QuantizedMatMul, QuantizedConv, BlockMatMul, Blend, Unpool,
                 Correlate, NormalizeSlope, AttentionSlopes, Custom>;

}  // namespace tercel::kind
