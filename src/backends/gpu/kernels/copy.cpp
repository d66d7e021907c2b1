// Kernels that put elements in other places.

#include "backends/gpu/kernels/copy.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/source/expressions.h"
#include "backends/gpu/source/tail.h"

namespace tercel::gpu {
namespace {

View as_bits(const View& view) { return {view.buffer, bits_type(view.dtype), view.layout}; }

// The work-items take the copies' elements one after another, each in the order of its target.
void launch_copies(PlanBuilder& builder, std::span<const Copy> copies, std::string_view name) {
  Step step(builder);
  std::string body = "Index j = i;\n";
  int64_t count = 0;
  for (const auto& [from, to] : copies) {
    const Axes order = to.layout.order();
    const auto at = step.offsets({from.layout.permuted(order), to.layout.permuted(order)}, "j");
    const std::string target = step.write(as_bits(to));
    const std::string move =
        fmt::format("{}[{}] = {}[{}];", target, at[1], step.read(as_bits(from)), at[0]);
    const int64_t size = element_count(to.layout.shape);
    body += &to == &copies.back().to ? move
                                     : fmt::format("if (j < {0}) {{ {1} return; }}\nj -= {0};\n",
                                                   step.number(size), move);
    count += size;
  }
  step.launch_each(name, 0, count, body);
}

/// The parts of `x`, and of the concatenations inside it that belong to the group.
void add_parts(PlanBuilder& builder, const Tensor& x, const View& whole,
               std::vector<Copy>& copies) {
  const int axis = as<kind::Concat>(x)->axis;
  for (int64_t start = 0; const Tensor& part : inputs_of(x)) {
    const View stretch = whole.with(whole.layout.sliced(axis, start, part.extent(axis)));
    if (const bool is_inner = builder.view(part).buffer < 0; is_inner) {
      add_parts(builder, part, stretch, copies);
    } else {
      copies.push_back({builder.view(part), stretch});
    }
    start += part.extent(axis);
  }
}

}  // namespace

void emit_copies(PlanBuilder& builder, const std::vector<Copy>& copies, std::string_view name) {
  // Of the 1,024 bytes that OpenCL promises, a copy takes two pointers and three numbers an axis.
  const size_t most = std::min(1000 / (40 + 24 * copies.front().to.layout.rank()), 6);
  for (std::span rest = copies; !rest.empty(); rest = rest.subspan(std::min(most, rest.size()))) {
    launch_copies(builder, rest.first(std::min(most, rest.size())), name);
  }
}

void emit_clone(PlanBuilder& builder, const View& from, const View& to) {
  Step step(builder);
  const Place source = step.place(from, false);
  const Place target = step.place(to, true);
  const int64_t bytes = element_count(to.layout.shape) * size_of(to.dtype);
  step.call("clone", 0, {[=](Frame& frame) {
              if (frame.at(source) == frame.at(target)) return;
              frame.queue.copy(frame.at(source), frame.at(target), bytes);
            }});
}

void lower_concat(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const View& largest = builder.view(*std::ranges::max_element(inputs_of(x), {}, &Tensor::size));
  const Axes order = largest.buffer < 0 ? axis_range(0, x.rank()) : largest.layout.order();
  std::vector<Copy> copies;
  add_parts(builder, x, builder.result_near(x, order), copies);
  emit_copies(builder, copies, "concat");
}

void lower_update(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const auto [axis, start] = *as<kind::Update>(x);
  const View before = builder.row_major(builder.view(input_of(x, 0)));
  const View stretch = builder.view(input_of(x, 1));
  const View after = builder.result(x, axis_range(0, x.rank()));
  emit_clone(builder, before, after);
  const Layout gap = after.layout.sliced(axis, start, stretch.layout.shape[axis]);
  emit_copies(builder, {{stretch, after.with(gap)}}, "update");
}

void lower_pad(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const View source = builder.view(input_of(x, 0));
  const View result = builder.result_near(group.result(), source.layout.order());
  const Axes order = result.layout.order();
  Step step(builder);
  std::string locate;
  for (int place = x.rank() - 1; place >= 0; --place) {
    const int axis = order[place];
    if (x.extent(axis) == 1) continue;
    const std::string extent = step.number(x.extent(axis));
    locate += fmt::format("position = rest(outer, {0}); outer = quotient(outer, {0});\n", extent);
    if (source.layout.shape[axis] != x.extent(axis)) {
      locate += fmt::format("position -= {};\n", step.number(as<kind::Pad>(x)->before[axis]));
      locate += fmt::format("if (position < 0 || position >= {}) inside = position = 0;\n",
                            step.number(source.layout.shape[axis]));
    }
    locate += fmt::format("offset += position * {};\n", step.number(source.layout.strides[axis]));
  }
  step.read(source, "source");
  step.read(builder.view(input_of(x, 1)), "filler");
  step.define("locate", locate);
  step.define("store", store_through_tail(step, group, result, {{order, "i"}},
                                          "inside ? source[offset] : *filler"));
  step.launch_each("pad", 0, x.size(), R"(
    Index outer = i, position, offset = 0, inside = 1;
    $locate
    $store)");
}

}  // namespace tercel::gpu
