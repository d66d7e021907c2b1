// Softmax and layer norm: kernels that take each row to a row.

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/split.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

/// The group's input and result, both dense, with `axes` as their rows.
struct Rows {
  Rows(PlanBuilder& builder, Step& step, const Group& group, const Axes& axes)
      : length(element_count(permuted(group.result().shape(), axes))),
        split(builder.threads(), group.result().size() / length, 60 + length) {
    const View& source = builder.view(input_of(group.anchor()));
    order = with_innermost(source.layout.order(), axes);
    input = step.read(builder.dense(source, order));
    output = step.write(builder.result(group.result(), order));
  }

  /// Calls `body(input, output, count)` for stretches of rows.
  template <class Body>
  void for_stretches(const Frame& frame, const Body& body) const {
    split.run([&](Range part, int) {
      body(frame.at(input) + part.first * length, frame.at(output) + part.first * length,
           part.size());
    });
  }

  /// Calls `body(input row, output row)`.
  template <class Body>
  void for_each(const Frame& frame, const Body& body) const {
    for_stretches(frame, [&](const float* from, float* to, int64_t count) {
      for (int64_t row = 0; row < count; ++row) body(from + row * length, to + row * length);
    });
  }

  int64_t length;
  Split split;
  Axes order;
  Place input;
  Place output;
};

}  // namespace

void lower_softmax(PlanBuilder& builder, const Group& group) {
  const kind::Softmax softmax = *as<kind::Softmax>(group.anchor());
  Step step(builder);
  const Rows rows(builder, step, group, {softmax.axis});
  const Routines* routines = &builder.routines();
  step.emit("softmax", flop_count(group.anchor()), [=](const Frame& frame) {
    if (softmax.logarithm) {
      rows.for_each(frame, [&](const float* from, float* to) {
        routines->log_softmax(from, to, rows.length);
      });
    } else {
      rows.for_stretches(frame, [&](const float* from, float* to, int64_t count) {
        routines->softmax({from, to, count, rows.length, rows.length});
      });
    }
  });
}

void lower_normalize(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const kind::Normalize attributes = *as<kind::Normalize>(x);
  Step step(builder);
  const Rows rows(builder, step, group, axis_range(x.rank() - attributes.axis_count, x.rank()));
  const PlacedEpilogue epilogue(builder, step, group, rows.order);
  const Routines* routines = &builder.routines();
  step.emit("normalize", flop_count(x), [=](const Frame& frame) {
    const Finish finish = epilogue.resolve(frame);
    rows.for_each(frame, [&](const float* from, float* to) {
      routines->normalize(from, to, rows.length, attributes, finish);
    });
  });
}

void lower_normalize_slope(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const kind::Normalize attributes = as<kind::NormalizeSlope>(x)->norm;
  Step step(builder);
  const Rows rows(builder, step, group, axis_range(x.rank() - attributes.axis_count, x.rank()));
  const Place direction = step.read(builder.dense(builder.view(input_of(x, 1)), rows.order));
  const Routines* routines = &builder.routines();
  step.emit("normalize_slope", x.size(), [=](const Frame& frame) {
    rows.for_each(frame, [&](const float* from, float* to) {
      const float* beside = frame.at(direction) + (to - frame.at(rows.output));
      routines->normalize_slope(from, beside, to, rows.length, attributes);
    });
  });
}

}  // namespace tercel::cpu
