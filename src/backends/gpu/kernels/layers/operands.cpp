#include "backends/gpu/kernels/layers/operands.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/cpu/folding.h"
#include "backends/gpu/kernels/layers/vectors.h"
#include "backends/gpu/source/expressions.h"

namespace tercel::gpu {
namespace {

using fmt::format;

bool is_quantized(const Tensor& x) { return is<kind::QuantizedMatMul, kind::QuantizedConv>(x); }

/// Bytes less their zero points, in row-major order.
View centered(PlanBuilder& builder, const View& bytes, const View& zeros) {
  const Shape& shape = bytes.layout.shape;
  const View result = builder.temporary(DType::i16, Layout::row_major(shape));
  Step step(builder);
  step.read(bytes, "bytes");
  step.read(zeros, "zeros");
  step.write(result, "result");
  const std::vector<std::string> at =
      step.offsets({bytes.layout, zeros.layout.broadcast(shape)}, "i");
  step.launch_each("center", 0, element_count(shape),
                   format("result[i] = bytes[{}] - zeros[{}];", at[0], at[1]));
  return result;
}

}  // namespace

Inputs::Inputs(PlanBuilder& builder, const Tensor& x)
    : values(builder.view(input_of(x))),
      zero(is_quantized(x) ? builder.view(input_of(x, 2)) : View()) {
  zero.layout = {{}, {}, zero.layout.offset};
}

void Inputs::widen(PlanBuilder& builder, DType sum, const Axes& order) {
  if (values.dtype == sum) return;
  values = builder.dense(values, order);
  const View result = builder.temporary(sum, Layout::dense(values.layout.shape, order));
  const int64_t size = element_count(result.layout.shape);
  constexpr int64_t stretch = 4096;
  Step step(builder);
  define_vectors(step, sum, lanes_for(builder.traits(), sum, size));
  declare(step, sum);
  step.write(result, "result");
  step.number(size, "size");
  define_constants(step, {{"STRETCH", stretch}});
  // The last vector overlaps the one before, and the last group takes what is left over.
  step.launch("widen", 0, {std::max<int64_t>(size / stretch, 1), 1}, R"(
    const Index first = GROUP * STRETCH, last = first + 2 * STRETCH > size ? size : first + STRETCH;
    for (Index next = first; next < last; next += LANES) {
      const Index i = LEAST(next, size - LANES);
      const VECTOR($a_type) element = LOAD(a + i);
      STORE($input, result + i);
    })");
  values = result;
  zero = {};
}

void Inputs::declare(Step& step, DType sum) const {
  step.read(values, "a");
  step.define("a_type", type_name(values.dtype));
  const std::string input = widened(values.dtype, sum, "element");
  if (zero.buffer < 0) {
    step.define("a_padding", "0");
    step.define("input", input);
  } else {
    step.define("a_padding", "*" + step.read(zero));
    step.define("input", format("({} - ($sum)$a_padding)", input));
  }
}

View weights_of(PlanBuilder& builder, const Tensor& x) {
  const Tensor& weights = input_of(x, 1);
  const View view = builder.view(weights);
  const Tensor constant = builder.constant_behind(view);
  if (!is_quantized(x)) {
    const auto* cast = constant ? as<kind::Cast>(constant) : nullptr;
    const bool was_narrow = cast != nullptr && !cast->keeps_bits && view.dtype == DType::f32 &&
                            is_narrow_float(input_of(constant).dtype());
    return was_narrow ? builder.folded(input_of(constant)).with(view.layout) : view;
  }
  Shape features = Shape::filled(weights.rank(), 1);
  features[as_conv(x) != nullptr ? 0 : weights.rank() - 1] = input_of(x, 3).size();
  const Tensor zeros = reshape(input_of(x, 3), features);
  if (is_constant(zeros)) {
    const Array points = cpu::value_of(zeros, builder.routines(), 1);
    if (std::ranges::count(points.bytes(), std::byte{0}) == points.size()) return view;
    if (constant) return builder.folded(cast(weights, DType::i16) - cast(zeros, DType::i16));
  }
  const View given = builder.view(input_of(x, 3));
  return centered(builder, view, given.with(*given.layout.reshaped(features)));
}

bool Weights::is_depth_contiguous() const {
  return !is_packed() && words.layout.strides[batch_rank] == 1;
}

void Weights::declare(Step& step, DType sum) const {
  const Layout& layout = words.layout;
  step.read(words, "b");
  step.define("b_type", type_name(words.dtype));
  define_constants(step, {{"PARTS", parts()}});
  std::string column = "column";
  if (is_packed()) {
    define_constants(step, {{"b_step", width}});
    step.add_helpers(
        "#define IN_PANELS(size) (quotient(column, b_step) * size + rest(column, b_step))\n");
    column = format("IN_PANELS({})", step.number(layout.shape.back()));
  } else {
    step.number(layout.strides[batch_rank], "b_step");
    if (layout.strides.back() != 1) column += " * " + step.number(layout.strides.back());
  }
  step.define("b_batch", step.offset(layout.axes(0, batch_rank), "batch"));
  step.define("b_column", column);
  if (bits == 0) {
    step.define("weight", widened(words.dtype, sum, "word"));
    return;
  }
  step.read(scales, "scales");
  step.define("zero", common_zero ? step.value(Array::scalar(DType::f32, *common_zero))
                                  : format("LOAD({} + $coding)", step.read(zeros)));
  step.define("coding", format("IN_PANELS({}) + quotient(w, {}) * b_step",
                               step.number(scales.layout.shape.back()), block / parts()));
  step.define("weight", format("((TO(f32, word >> part * {} & {}u) - $zero) * "
                               "LOAD(scales + $coding))",
                               bits, (1 << bits) - 1));
}

}  // namespace tercel::gpu
