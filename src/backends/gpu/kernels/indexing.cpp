// Kernels that follow indices, or find them.

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/kernels/copy.h"
#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/source/expressions.h"
#include "backends/gpu/source/tail.h"

namespace tercel::gpu {

void lower_gather(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const int axis = as<kind::Gather>(x)->axis;
  const View table = builder.view(input_of(x, 0));
  const View indices = builder.view(input_of(x, 1));
  const Axes axes = axis_range(0, x.rank());
  const View result = builder.result(group.result(), axes);

  // Both operands as they are seen from the result, each still along the other's axes.
  Layout in_table{x.shape(), table.layout.strides};
  Layout in_indices{x.shape(), Strides::filled(x.rank(), 0)};
  in_table.strides.erase(axis);
  for (int i = 0; i < indices.layout.rank(); ++i) {
    in_table.strides.insert(axis, 0);
    in_indices.strides[axis + i] = indices.layout.strides[i];
  }
  Step step(builder);
  step.read(table, "table");
  step.read(indices, "indices");
  step.number(table.layout.strides[axis], "row_stride");
  const std::vector<std::string> at = step.offsets({in_table, in_indices}, "i");
  step.define("in_table", at[0]);
  step.define("in_indices", at[1]);
  step.define("resolve", step.resolve_index("row", table.layout.shape[axis]));
  step.define("store", store_through_tail(step, group, result, {{axes, "i"}},
                                          "table[$in_table + (Index)row * row_stride]"));
  step.launch_each("gather", 0, x.size(), R"(
    i64 row = indices[$in_indices];
    $resolve
    $store)");
}

// Each element belongs to one work-item, which applies its updates in order. That needs no atomics,
// and gives the same sums on every run.
void lower_scatter(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const View indices = builder.row_major(builder.view(input_of(x, 1)));
  const View updates = builder.row_major(builder.view(input_of(x, 2)));
  const View result = builder.result(x, axis_range(0, x.rank()));
  emit_copies(builder, {{builder.view(input_of(x, 0)), result}});

  const Traits& traits = builder.traits();
  const int64_t width = x.size() / x.extent(0);
  // Every owner of rows reads all the indices, which pays only while the device has idle threads.
  const int64_t threads = traits.is_processor ? 1 : int64_t{traits.compute_units} * 1024;
  const int64_t owners = std::clamp<int64_t>(threads / width, 1, x.extent(0));
  const Merge merge = as<kind::Scatter>(x)->merge;
  const DType working = merge == Merge::replace ? x.dtype() : working_type(x.dtype());
  Step step(builder);
  step.read(indices, "indices");
  step.read(updates, "updates");
  step.write(result, "result");
  step.number(width, "width");
  step.number(owners, "owners");
  step.number(input_of(x, 1).size(), "count");
  step.define("resolve", step.resolve_index("row", x.extent(0)));
  step.define("merged",
              converted(working, x.dtype(),
                        merged(merge, working, converted(x.dtype(), working, "result[to]"),
                               converted(x.dtype(), working, "updates[from]"))));
  step.launch_each("scatter", 0, owners * width, R"(
    const Index column = rest(i, width), owner = quotient(i, width);
    for (Index update = 0; update < count; ++update) {
      i64 row = indices[update];
      $resolve
      if (rest(row, owners) != owner) continue;
      const Index to = (Index)row * width + column, from = update * width + column;
      result[to] = $merged;
    })");
}

// A merge sort. In each pass, an element finds its place by a binary search of the other run.
void lower_argsort(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const auto [axis, descending] = *as<kind::ArgSort>(x);
  const Axes order = with_innermost(axis_range(0, x.rank()), {axis});
  const View keys = builder.dense(builder.view(input_of(x)), order);
  const int64_t length = keys.layout.shape[axis];
  const DType working = working_type(keys.dtype);
  View positions;
  for (int64_t run = 1; run == 1 || run < length; run *= 2) {
    Step step(builder);
    step.read(keys, "keys");
    if (run > 1) step.read(positions, "positions");
    positions = builder.temporary(DType::i64, Layout::dense(keys.layout.shape, order));
    step.write(positions, "sorted");
    step.number(length, "length");
    step.number(run, "run");
    step.add_helpers(fmt::format(
        "#define POSITION(k) {}\n#define KEY(k) {}\n#define BEFORE({}) (a < b || (b != b && a == "
        "a))\n",
        run > 1 ? "positions[line + (k)]" : "(k)",
        converted(keys.dtype, working, "keys[line + POSITION(k)]"), descending ? "b, a" : "a, b"));
    step.define("type", type_name(working));
    step.launch_each("argsort", 0, input_of(x).size(), R"(
      const Index own = rest(i, length), line = i - own;
      const Index within = rest(own, run), other = (own - within) ^ run;
      const int is_first = other > own;
      const $type key = KEY(own);
      Index low = other, high = other + run < length ? other + run : length;
      while (low < high) {
        const Index middle = low + (high - low) / 2;
        const $type rival = KEY(middle);
        if (is_first ? BEFORE(rival, key) : !BEFORE(key, rival)) low = middle + 1; else high = middle;
      }
      sorted[line + (other & ~run) + within + (low - other)] = POSITION(own);)");
  }
  builder.bind(x, positions.with(positions.layout.sliced(axis, 0, x.extent(axis))));
}

}  // namespace tercel::gpu
