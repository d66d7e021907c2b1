// Formats whose images end in their channels put a transpose on either side of each layer. These
// rules carry the one after a layer down to the one before the next, where the two cancel. That
// leaves the graph that the other rules, and the fusion of epilogues, know.

#include <algorithm>

#include "core/shapes.h"
#include "passes/layout.h"
#include "passes/rules/rules.h"
#include "tercel/functions.h"

namespace tercel::rules {
namespace {

Tensor to_channels_last(const Tensor& x) { return permute_dims(x, channels_last(x.rank())); }
Tensor to_channels_first(const Tensor& x) {
  return permute_dims(x, inverse_of(channels_last(x.rank())));
}

/// The window of a convolution or of a pool.
Window* window_in(kind::Any& kind) {
  if (auto* conv = std::get_if<kind::Conv>(&kind)) return &conv->window;
  auto* pool = std::get_if<kind::Pool>(&kind);
  return pool != nullptr ? &pool->window : nullptr;
}

/// The attributes of `x`, for operands that have their channels first. None if it should stay.
std::optional<kind::Any> with_channels_first(const Tensor& x) {
  const Axes order = channels_last(x.rank());
  if (is_elementwise(x)) return x.node().kind;
  if (const auto* concat = as<kind::Concat>(x)) return kind::Concat{order[concat->axis]};
  if (const auto* pad = as<kind::Pad>(x))
    return kind::Pad{permuted(pad->before, inverse_of(order))};
  if (const auto* slice = as<kind::Slice>(x))
    return kind::Slice{order[slice->axis], slice->start, slice->step};
  const auto* reduce = as<kind::Reduce>(x);
  // One over the channels is part of a normalization or a softmax, which work on the last axis.
  if (reduce == nullptr || std::ranges::count(reduce->axes, x.rank() - 1) > 0) return {};
  Axes axes;
  for (const int axis : reduce->axes) axes.push_back(order[axis]);
  return kind::Reduce{reduce->function, axes};
}

Tensor computed_with_channels_first(const Tensor& x, kind::Any kind) {
  std::vector<Tensor> operands;
  for (const Tensor& operand : inputs_of(x)) {
    const Shape aligned = broadcast_shapes(operand.shape(), Shape::filled(x.rank(), 1));
    const bool is_number = operand.size() == 1 && operand.rank() < x.rank();
    operands.push_back(is_number ? operand : to_channels_first(reshape(operand, aligned)));
  }
  return make_node(std::move(kind), std::move(operands), x.dtype(),
                   permuted(x.shape(), inverse_of(channels_last(x.rank()))));
}

}  // namespace

bool always_touches_image(const Window& window) {
  return std::ranges::all_of(window, [](const WindowAxis& axis) {
    return axis.dilation == 1 && std::max(axis.pad_before, axis.pad_after) < axis.size;
  });
}

bool turns_image(const Tensor& x, const Context& context) {
  const auto* transpose = as<kind::Transpose>(x);
  return transpose != nullptr && context.is_image(input_of(x)) &&
         transpose->order == channels_last(x.rank());
}

void note_image(const Tensor& x, Context& context) {
  // A transpose that has just sunk has a new node under it.
  const Tensor& y = is<kind::Transpose>(x) ? input_of(x) : x;
  const auto is_image = [&](const Tensor& operand) {
    return operand.rank() == y.rank() && context.is_image(operand);
  };
  const bool keeps_axes =
      is_elementwise(y) || is<kind::Concat, kind::Pad, kind::Slice, kind::Reduce, kind::Gather>(y);
  if (as_conv(y) != nullptr || is<kind::Pool>(y) ||
      (keeps_axes && std::ranges::any_of(inputs_of(y), is_image)))
    context.images.insert(identity_of(y));
}

Tensor merge_views(const Tensor& x, const Context&) {
  if (!is<kind::Transpose, kind::Reshape>(x) || is_tracked(input_of(x)) ||
      input_of(x).node().kind.index() != x.node().kind.index())
    return {};
  const auto* transpose = as<kind::Transpose>(x);
  return transpose != nullptr ? permute_dims(input_of(x), transpose->order)
                              : reshape(input_of(x), x.shape());
}

Tensor sink_transpose(const Tensor& x, const Context& context) {
  bool has_image = false;
  bool has_shared_image = false;
  bool has_other_whole = false;
  for (const Tensor& operand : inputs_of(x)) {
    if (operand.rank() == x.rank() && turns_image(operand, context)) {
      has_image = true;
      has_shared_image |= context.is_shared(operand);
    } else if (!is_constant(operand) && operand.size() > 1 && is_elementwise(x)) {
      has_other_whole |= operand.size() > x.extent(0) * x.extent(-1) || operand.extent(-1) == 1;
    }
  }
  // Where a skip connection meets the result of a matmul, the sum belongs to that layer.
  if (!has_image || (has_shared_image && has_other_whole)) return {};
  std::optional<kind::Any> kind = with_channels_first(x);
  return kind ? to_channels_last(computed_with_channels_first(x, *std::move(kind))) : Tensor();
}

// No transpose comes down to the padding of a model's input, or of a matmul's result.
Tensor pad_after_transpose(const Tensor& x, const Context&) {
  if (!is<kind::Conv>(x) || !is<kind::Transpose>(input_of(x))) return {};
  const Tensor& padded = input_of(input_of(x));
  if (!is<kind::Pad>(padded) || !same(to_channels_first(padded), input_of(x))) return {};
  const Tensor image = computed_with_channels_first(padded, with_channels_first(padded).value());
  return with_inputs(x, {image, input_of(x, 1)});
}

// TensorFlow runs a layer over sequences as one over images that are one pixel high or wide.
Tensor drop_unit_axis(const Tensor& x, const Context& context) {
  if (!is<kind::Reshape>(x) || x.rank() != 3 || input_of(x).rank() != 4 ||
      !turns_image(input_of(x), context) || context.is_shared(input_of(x)))
    return {};
  const Tensor& layer = input_of(input_of(x));
  kind::Any kind = layer.node().kind;
  Window* window = window_in(kind);
  for (int i = 0; window != nullptr && i < 2; ++i) {
    const WindowAxis& axis = (*window)[i];
    if (input_of(layer).extent(i + 2) != 1 || axis.pad_before + axis.pad_after > 0 ||
        squeeze(input_of(x), i + 1).shape() != x.shape())
      continue;
    window->erase(i);
    std::vector operands{to_channels_first(squeeze(to_channels_last(input_of(layer)), i + 1))};
    if (is<kind::Conv>(layer)) operands.push_back(squeeze(input_of(layer, 1), i + 2));
    const Tensor y = make_node(kind, std::move(operands), x.dtype(), squeeze(layer, i + 2).shape());
    const Tensor padding_next = pad_after_transpose(y, context);
    return to_channels_last(padding_next ? padding_next : y);
  }
  return {};
}

}  // namespace tercel::rules
