// A row-major result is the transpose of a column-major one, so cuBLASLt is asked for B' A'. The
// features are then the rows, along which its bias runs.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "backends/cuda/libraries/cublaslt.h"
#include "backends/cuda/libraries/lowering.h"
#include "backends/gpu/kernels/kernels.h"
#include "graph/labels.h"
#include "passes/match.h"

namespace tercel::cuda {
namespace {

using gpu::Precision;

constexpr int64_t largest_extent = std::numeric_limits<int32_t>::max();
constexpr int64_t largest_batch = 65535;  // the most blocks along the third axis of a grid

/// The transposes of the matrices in a layout of [batch, rows, columns], if cuBLASLt can read them.
std::optional<Matrix> matrix_of(const std::optional<Layout>& layout, DType dtype) {
  if (!layout) return std::nullopt;
  const int64_t batch_stride = layout->shape[0] > 1 ? layout->strides[0] : 0;
  for (const auto& [inner, outer] : {std::pair(2, 1), std::pair(1, 2)}) {
    const int64_t rows = layout->shape[inner];
    const int64_t columns = layout->shape[outer];
    const int64_t stride = columns > 1 ? layout->strides[outer] : rows;
    if (!layout->is_contiguous_along(inner) || stride < rows || batch_stride < 0 ||
        std::max(stride, columns) > largest_extent) {
      continue;
    }
    const int64_t step = std::gcd(layout->offset, batch_stride) * size_of(dtype);
    const auto alignment = static_cast<uint32_t>(std::gcd(step, full_alignment));
    return Matrix{dtype, rows, columns, stride, batch_stride, inner == 1, alignment};
  }
  return std::nullopt;
}

struct Operand {
  View view;
  Matrix matrix;
  /// That in which it has to be packed first, if it has.
  std::optional<Axes> order;
};

/// A layer as [batch, m, k] times [batch, k, n]. If B is one matrix, the batch is just more rows,
/// and so are the pixels of a pointwise convolution.
class Problem {
 public:
  Problem(gpu::PlanBuilder& builder, const Group& group)
      : builder_(builder),
        group_(group),
        x_(group.anchor()),
        order_(is<kind::Conv>(x_) ? channels_last(x_.rank()) : axis_range(0, x_.rank())),
        shape_(permuted(x_.shape(), order_)),
        views_{builder.view(input_of(x_, 0)), builder.view(input_of(x_, 1))},
        n_(shape_.back()) {
    auto& [a, b] = views_;
    if (is<kind::Conv>(x_)) {
      a.layout = a.layout.permuted(order_);
      b.layout = b.layout.axes(0, 2).permuted({1, 0});
    }
    k_ = a.layout.shape.back();
    const bool is_one_matrix = element_count(b.layout.shape) == k_ * n_;
    m_ = is_one_matrix ? x_.size() / n_ : x_.extent(-2);
    batch_ = x_.size() / (m_ * n_);
  }

  bool lower(const CublasLt& library, Precision precision) {
    if (batch_ > largest_batch || !choose_operands(precision)) return false;
    // A tail that cuBLASLt can do only part of needs a kernel anyway, which then does all of it.
    const auto attempt = [&](const Product& product) {
      const std::optional<CublasLt::Algorithm> algorithm = library.choose(product);
      if (algorithm) emit(library, product, *algorithm);
      return algorithm.has_value();
    };
    const std::optional<Product> whole = with_whole_tail(precision);
    return (whole && attempt(*whole)) || attempt(plain_);
  }

  /// Tensor cores read 16 bytes at a time, and only weights are converted at no cost to a run.
  bool gains_from_narrow_operands() const {
    return is_constant(input_of(x_, 1)) && k_ % 8 == 0 && n_ % 8 == 0;
  }

 private:
  std::optional<Matrix> matrices(const Layout& layout, DType dtype, int64_t rows,
                                 int64_t columns) const {
    if (batch_ == 1) return matrix_of(layout.reshaped({1, rows, columns}), dtype);
    Shape whole = shape_;
    whole[whole.size() - 2] = rows;
    whole[whole.size() - 1] = columns;
    return matrix_of(layout.broadcast(whole).reshaped({batch_, rows, columns}), dtype);
  }

  std::optional<Operand> operand(int position, Precision precision) const {
    const View& view = views_[position];
    const DType dtype = storage_type(precision);
    const auto as_matrices = [&](const Layout& layout) {
      return position == 0 ? matrices(layout, dtype, m_, k_) : matrices(layout, dtype, k_, n_);
    };
    // Tensor cores are fastest on operands that are contiguous along the depth.
    const bool turns =
        position == 1 && precision != Precision::native && is_constant(input_of(x_, 1));
    if (const auto matrix = as_matrices(view.layout); matrix && !turns && dtype == view.dtype) {
      return Operand{view, *matrix};
    }
    Axes order = axis_range(0, view.layout.rank());
    if (turns) order = with_innermost(order, {order.size() - 2});
    const std::optional<Matrix> matrix = as_matrices(Layout::dense(view.layout.shape, order));
    return matrix ? std::optional(Operand{view, *matrix, order}) : std::nullopt;
  }

  bool choose_operands(Precision precision) {
    const std::optional<Operand> a = operand(0, precision);
    const std::optional<Operand> b = operand(1, precision);
    const std::optional<Matrix> d = matrices(Layout::row_major(shape_), DType::f32, m_, n_);
    if (!a || !b || !d) return false;
    a_ = *a;
    b_ = *b;
    plain_ = {b->matrix, a->matrix, *d, static_cast<int32_t>(batch_), precision == Precision::tf32};
    return true;
  }

  // Its ReLU is max(x, 0), which need not keep a NaN. Its GELU is the tanh form, to no stated
  // accuracy, and so only for those who ask for less than f32.
  std::optional<Product> with_whole_tail(Precision precision) const {
    const Epilogue& tail = group_.epilogue;
    Product product = plain_;
    size_t nodes = 1;
    if (tail.scale) {
      product.scale = static_cast<float>(scalar_value(tail.scale).value_or(0));
      nodes += std::isnormal(product.scale) ? 1 : 0;  // with 0, the operands would not be read
    }
    product.has_bias = tail.bias && tail.bias.size() == n_;
    if (tail.residual) {
      product.c =
          matrices(builder_.view(tail.residual).layout.permuted(order_), DType::f32, m_, n_);
    }
    if (product.c && (product.c->is_transposed || tail.residual_last)) return std::nullopt;
    product.has_gelu = tail.activation && is(tail.activation, UnaryFunction::gelu_tanh) &&
                       precision != Precision::native;
    nodes += std::ranges::count(
        std::array{product.has_bias, product.c.has_value(), product.has_gelu}, true);
    return nodes > 1 && nodes == group_.nodes.size() ? std::optional(product) : std::nullopt;
  }

  View ready(const Operand& operand) {
    return operand.order ? packed(builder_, operand.view, operand.matrix.dtype, *operand.order)
                         : operand.view;
  }

  void emit(const CublasLt& library, const Product& product, const CublasLt::Algorithm& algorithm) {
    const Epilogue& tail = group_.epilogue;
    const bool is_whole = product.scale != 1 || product.has_bias || product.c || product.has_gelu;
    const View a = ready(a_);
    const View b = ready(b_);
    const View c = product.c ? builder_.view(tail.residual) : View();
    const View bias = product.has_bias ? packed(builder_, builder_.view(tail.bias), DType::f32,
                                                axis_range(0, tail.bias.rank()))
                                       : View();
    const View d = builder_.result(is_whole ? group_.result() : x_, order_);

    gpu::Step step(builder_);
    const std::array places{step.place(b, false), step.place(a, false), step.place(c, false),
                            step.place(bias, false), step.place(d, true)};
    const Workspace workspace(step, static_cast<int64_t>(algorithm.workspaceSize));
    step.call("cublaslt", flop_count(x_), {[=, &library](gpu::Frame& frame) {
                const auto at = [&](int index) { return pointer_at(frame, places[index]); };
                library.enqueue(product, algorithm,
                                {at(0), at(1), at(2), at(3), at(4), workspace.in(frame)},
                                stream_of(frame).handle());
              }});
    if (!is_whole) gpu::lower_rest(builder_, group_);
  }

  gpu::PlanBuilder& builder_;
  const Group& group_;
  const Tensor& x_;
  Axes order_;   // of the result in memory
  Shape shape_;  // of the result, in that order
  std::array<View, 2> views_;
  int64_t n_;
  int64_t k_ = 0;
  int64_t m_ = 0;
  int64_t batch_ = 0;
  Operand a_;
  Operand b_;
  Product plain_;
};

}  // namespace

// Generated kernels leave images with their channels last, where cuDNN would have to transpose
// them.
bool suits_cublaslt(const gpu::PlanBuilder& builder, const Tensor& layer) {
  const auto* conv = as<kind::Conv>(layer);
  return conv == nullptr ||
         (is_pointwise(*conv) &&
          builder.view(input_of(layer)).layout.is_dense(channels_last(layer.rank())));
}

// TF32 is at least as exact as either 16-bit type, so it may stand in for them.
bool lower_matmul(const CublasLt& library, gpu::PlanBuilder& builder, const Group& group) {
  const Precision precision = builder.target().options.precision;
  Problem problem(builder, group);
  if (storage_type(precision) == DType::f32) return problem.lower(library, precision);
  return (problem.gains_from_narrow_operands() && problem.lower(library, precision)) ||
         problem.lower(library, Precision::tf32);
}

}  // namespace tercel::cuda
