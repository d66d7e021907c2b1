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

/// A dense copy in `dtype`, less the zero points if they have a buffer.
View centered(PlanBuilder& builder, const View& values, const View& zeros, DType dtype,
              const Axes& order) {
  const Shape& shape = values.layout.shape;
  const View result = builder.temporary(dtype, Layout::dense(shape, order));
  Step step(builder);
  const auto element = [&](const View& view) {
    const std::string offset = step.offset(view.layout.broadcast(shape).permuted(order), "i");
    return converted(view.dtype, dtype, format("{}[{}]", step.read(view), offset));
  };
  step.define("value", element(values));
  step.define("zero", zeros.buffer < 0 ? "0" : element(zeros));
  step.write(result, "result");
  step.launch_each("widen", 0, element_count(shape), "result[i] = $value - $zero;");
  return result;
}

}  // namespace

Inputs::Inputs(PlanBuilder& builder, const Tensor& x)
    : values(builder.view(input_of(x))),
      zero(is_quantized(x) ? builder.view(input_of(x, 2)) : View()) {
  zero.layout = {{}, {}, zero.layout.offset};
}

void Inputs::widen(PlanBuilder& builder, DType sum, const Axes& order) {
  if (values.dtype != sum) values = centered(builder, values, std::exchange(zero, {}), sum, order);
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
  Tensor zeros = input_of(x, 3);
  View zeros_view = builder.view(zeros);
  if (as_conv(x) != nullptr) {  // its features come first among the weights
    Shape shape = Shape::filled(weights.rank(), 1);
    shape[0] = zeros.size();
    zeros = reshape(zeros, shape);
    zeros_view.layout = *zeros_view.layout.reshaped(shape);
  }
  if (is_constant(zeros)) {
    const Array points = cpu::value_of(zeros, builder.routines(), 1);
    if (std::ranges::count(points.bytes(), std::byte{0}) == points.size()) return view;
    if (constant) return builder.folded(cast(weights, DType::i16) - cast(zeros, DType::i16));
  }
  return centered(builder, view, zeros_view, DType::i16, axis_range(0, weights.rank()));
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
  step.define("b_column",
              format("({} + {})", step.offset(layout.axes(0, batch_rank), "batch"), column));
  if (bits == 0) {
    step.define("weight", widened(words.dtype, sum, "word"));
    return;
  }
  step.read(scales, "scales");
  step.read(zeros, "zeros");
  step.define("coding", format("IN_PANELS({}) + quotient(w, {}) * b_step",
                               step.number(scales.layout.shape.back()), block / parts()));
  step.define("weight", format("((TO(f32, word >> part * {} & {}u) - LOAD(zeros + $coding)) * "
                               "LOAD(scales + $coding))",
                               bits, (1 << bits) - 1));
}

}  // namespace tercel::gpu
