// Matrix products of every kind, as a `Product`.

#include "backends/gpu/kernels/layers/lowerings.h"
#include "backends/gpu/kernels/layers/product.h"
#include "backends/gpu/kernels/layers/vectors.h"
#include "backends/gpu/kernels/lines.h"
#include "passes/match.h"

namespace tercel::gpu {
namespace {

/// The first `batch_rank` axes of the result are the batch, and the last is the columns.
Product matmul_product(PlanBuilder& builder, const Group& group, std::string name, Inputs a,
                       int batch_rank) {
  const Tensor& x = group.anchor();
  const int last = x.rank() - 1;
  if (uses_vectors(builder.traits())) {
    a.widen(builder, sum_type(x.dtype()), axis_range(0, a.values.layout.rank()));
  }
  Shape shape = x.shape();
  shape[last] = a.values.layout.shape.back();
  a.values.layout = a.values.layout.broadcast(shape);
  return {.name = std::move(name),
          .group = group,
          .a = a,
          .batch_rank = batch_rank,
          .result = builder.result(group.result(), axis_range(0, x.rank())),
          .at = {{axis_range(0, batch_rank), "batch"},
                 {axis_range(batch_rank, last), "row"},
                 {{last}, "column"}}};
}

/// Each block of each row, rounded to 127ths of its largest magnitude.
View rounded_blocks(PlanBuilder& builder, const View& input, int64_t block) {
  const View source = builder.row_major(input);
  const Shape& shape = source.layout.shape;
  const View result = builder.temporary(DType::f32, Layout::row_major(shape));
  const int64_t blocks = ceil_div(shape.back(), block);
  const Lines lines(Layout::row_major({element_count(shape) / shape.back() * blocks, block}), {1},
                    builder.traits());
  Step step(builder);
  step.read(source, "source");
  step.write(result, "result");
  step.number(shape.back(), "depth");
  step.number(blocks, "blocks");
  step.define("gather", lines.gather(Merge::maximum, DType::f32, "largest"));
  lines.launch(step, "round blocks", 0, DType::f32, R"(
    const Index first = rest(line, blocks) * line_length;
    const Index start = quotient(line, blocks) * depth + first;
    f32 largest = 0;
    $each {
      const f32 size = first + k < depth ? fabs(source[start + k]) : 0;
      largest = size > largest || size != size ? size : largest;
    }
    $gather
    const f32 unit = largest / 127;
    $each {
      if (first + k < depth) result[start + k] = rint(source[start + k] / (unit == 0 ? 1 : unit)) * unit;
    })");
  return result;
}

}  // namespace

void lower_matmul(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const int rank = x.rank();
  const View weights = weights_of(builder, x);
  Shape shape = x.shape();
  shape[rank - 2] = input_of(x).extent(-1);
  Layout matrices = weights.layout.broadcast(shape);
  // The inner batch axes along which the weights stay the same are just more rows.
  int batch_rank = rank - 2;
  while (batch_rank > 0 && (matrices.strides[batch_rank - 1] == 0 || shape[batch_rank - 1] == 1)) {
    --batch_rank;
    matrices.shape.erase(batch_rank);
    matrices.strides.erase(batch_rank);
  }
  const char* name = is<kind::MatMul>(x) ? "matmul" : "matmul_int8";
  emit_product(builder, matmul_product(builder, group, name, {builder, x}, batch_rank),
               weights.with(matrices));
}

bool suits_block_matmul(const Tensor& x) {
  const kind::BlockMatMul& form = *as<kind::BlockMatMul>(x);
  return x.dtype() == DType::f32 && form.block * form.bits % 32 == 0;
}

void lower_block_matmul(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const kind::BlockMatMul& form = *as<kind::BlockMatMul>(x);
  const int64_t columns = x.extent(-1);
  const int64_t blocks = input_of(x, 1).extent(1);
  const int width = panel_width(builder.traits(), DType::f32, columns);
  const auto pack = [&](const Tensor& by_column, DType word, int64_t words) {
    const View matrix{builder.folded(by_column).buffer, word, {{words, columns}, {1, words}}};
    return packed(builder, matrix, 0, width);
  };
  const auto pack_coding = [&](int index) {
    return pack(broadcast_to(cast(input_of(x, index), DType::f32), {columns, blocks}), DType::f32,
                blocks)
        .words;
  };
  Weights weights = pack(input_of(x, 1), DType::u32, blocks * form.block * form.bits / 32);
  weights.bits = form.bits;
  weights.block = form.block;
  weights.scales = pack_coding(2);
  const Tensor& zeros = input_of(x, 3);
  weights.common_zero = scalar_value(is<kind::Broadcast>(zeros) ? input_of(zeros) : zeros);
  if (!weights.common_zero) weights.zeros = pack_coding(3);
  Inputs a(builder, x);
  if (form.rounds_inputs) a.values = rounded_blocks(builder, a.values, form.block);
  emit_product(builder, matmul_product(builder, group, "block_matmul", a, 0), weights);
}

}  // namespace tercel::gpu
