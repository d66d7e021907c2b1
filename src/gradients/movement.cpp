#include "core/shapes.h"
#include "gradients/table.h"
#include "ops/axes.h"

namespace tercel::gradients {
namespace {

/// Of several updates to one row, only the last has any effect.
Gradients replacement_gradients(const Step& step) {
  const Tensor& rows = step.in[1];
  const Tensor turns = iota(rows.size());
  const Tensor last_turns = scatter(full(DType::i64, {step.seed.extent(0)}, 0), rows, turns);
  const Tensor lasts = ops::along(equal(take(last_turns, rows, 0), turns), 0, step.in[2]);
  return {scatter(step.seed, rows, zeros_shaped_as(step.in[2])),
          {},
          where(lasts, take(step.seed, rows, 0), 0)};
}

/// Ties share the gradient.
Gradients extreme_gradients(const Step& step) {
  const Tensor& rows = step.in[1];
  const Tensor kept = attains(step.in[0], step.result);
  const Tensor merged = attains(step.in[2], take(step.result, rows, 0));
  const Tensor share = step.seed / scatter(kept, rows, merged, Merge::add);
  return {kept * share, {}, merged * take(share, rows, 0)};
}

// The product of the other factors, without dividing by zero. A lone zero among them stays in it as
// a factor, so that second derivatives hold there too.
Gradients product_gradients(const Step& step) {
  const Tensor& rows = step.in[1];
  const auto nonzero = [](const Tensor& x) { return where(equal(x, 0), 1, x); };
  const auto zero = [](const Tensor& x) { return where(equal(x, 0), x, 0); };
  const auto count = [](const Tensor& x) { return cast(equal(x, 0), x.dtype()); };
  const auto merged = [&](const auto& part, Merge merge) {
    return scatter(part(step.in[0]), rows, part(step.in[2]), merge);
  };
  const Tensor products = step.seed * merged(nonzero, Merge::multiply);
  const Tensor zeros = merged(zero, Merge::add);
  const Tensor counts = merged(count, Merge::add);
  const auto without = [&](const Tensor& x, const auto& beside) {
    const Tensor others = beside(counts) - count(x);
    return beside(products) / nonzero(x) *
           where(equal(others, 0), 1, where(equal(others, 1), beside(zeros) - zero(x), 0));
  };
  return {without(step.in[0], std::identity()), {}, without(step.in[2], [&](const Tensor& x) {
            return take(x, rows, 0);
          })};
}

}  // namespace

Tensor summed_to(const Tensor& g, const Shape& shape) {
  const int added = g.rank() - shape.size();
  Axes axes;
  for (int axis = 0; axis < g.rank(); ++axis) {
    if (axis < added || shape[axis - added] == 1) axes.push_back(axis);
  }
  return g.shape() == shape ? g : reshape(sum(g, axes, true), shape);
}

Tensor spread(const Tensor& x, int axis, int64_t start, int64_t step, int64_t extent) {
  if (step < 0) {
    return spread(ops::flip(x, axis), axis, start + (x.extent(axis) - 1) * step, -step, extent);
  }
  const Tensor spaced = ops::merge_axes(
      ops::pad_axis(expand_dims(x, axis + 1), axis + 1, 0, step - 1, 0), axis, axis + 2);
  return ops::pad_axis(spaced, axis, start, extent - start - spaced.extent(axis), 0);
}

Gradients gradient(const kind::Reshape&, const Step& step) {
  return {reshape(step.seed, step.in[0].shape())};
}

Gradients gradient(const kind::Transpose& transpose, const Step& step) {
  return {permute_dims(step.seed, inverse_of(transpose.order))};
}

Gradients gradient(const kind::Broadcast&, const Step& step) { return {step.seed}; }

Gradients gradient(const kind::Slice& attributes, const Step& step) {
  const auto& [axis, start, stride] = attributes;
  return {spread(step.seed, axis, start, stride, step.in[0].extent(axis))};
}

Gradients gradient(const kind::Concat& attributes, const Step& step) {
  Gradients parts;
  int64_t start = 0;
  for (const Tensor& part : step.in) {
    parts.push_back(slice(step.seed, attributes.axis, start, part.extent(attributes.axis)));
    start += part.extent(attributes.axis);
  }
  return parts;
}

Gradients gradient(const kind::Update& attributes, const Step& step) {
  const auto& [axis, start] = attributes;
  return {update(step.seed, zeros_shaped_as(step.in[1]), axis, start),
          slice(step.seed, axis, start, step.in[1].extent(axis))};
}

Gradients gradient(const kind::Pad& attributes, const Step& step) {
  const Tensor& x = step.in[0];
  Tensor inside = step.seed;
  Shape after;
  for (int axis = 0; axis < x.rank(); ++axis) {
    after.push_back(inside.extent(axis) - attributes.before[axis] - x.extent(axis));
    inside = slice(inside, axis, attributes.before[axis], x.extent(axis));
  }
  if (!step.wanted[1]) return {inside};
  const Tensor is_outside = pad(full(DType::boolean, x.shape(), 0), attributes.before, after, 1);
  return {inside, where(is_outside, step.seed, 0)};
}

Gradients gradient(const kind::Gather& gather, const Step& step) {
  const Tensor& x = step.in[0];
  const Tensor rows = reshape(step.in[1], {-1});
  const int64_t outer = element_count(x.shape().range(0, gather.axis));
  const Tensor updates = swap_axes(reshape(step.seed, {outer, rows.size(), -1}), 0, 1);
  const Tensor table = full(x.dtype(), {x.extent(gather.axis), outer, updates.extent(2)}, 0);
  return {reshape(swap_axes(scatter(table, rows, updates, Merge::add), 0, 1), x.shape())};
}

Gradients gradient(const kind::Scatter& attributes, const Step& step) {
  switch (attributes.merge) {
    case Merge::replace: return replacement_gradients(step);
    case Merge::multiply: return product_gradients(step);
    case Merge::maximum:
    case Merge::minimum: return extreme_gradients(step);
    case Merge::add: break;
  }
  return {step.seed, {}, take(step.seed, step.in[1], 0)};
}

}  // namespace tercel::gradients
