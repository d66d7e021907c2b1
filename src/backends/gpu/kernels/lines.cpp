#include "backends/gpu/kernels/lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/source/expressions.h"

namespace tercel::gpu {

Lines::Lines(const Layout& layout, const Axes& axes, const Traits& traits) {
  bool is_innermost = false;
  for (const int axis : layout.order()) {
    const bool is_along = std::ranges::count(axes, axis) > 0;
    (is_along ? along : across).push_back(axis);
    (is_along ? length : count) *= layout.shape[axis];
    if (layout.shape[axis] > 1) is_innermost = is_along;
  }
  // Lanes keep long sums accurate. On a GPU they also let neighbours read neighbouring elements,
  // and put it to work on few lines.
  constexpr int warp = 32;
  const bool is_gpu = !traits.is_processor;
  const bool has_few_lines = is_gpu && count < int64_t{traits.compute_units} * 8;
  if (length > (has_few_lines ? 128 : 2048)) {
    lanes = traits.group_items;
  } else if (is_gpu && length >= warp / 2 && (is_innermost || has_few_lines)) {
    lanes = std::min(warp, traits.group_items);
  }
}

void Lines::define_element(Step& step, const View& source, DType dtype, std::string_view line,
                           std::string_view position) const {
  step.read(source, "source");
  const std::string start = step.offset(source.layout.permuted(across), line);
  const std::string offset = step.offset(source.layout.permuted(along), position);
  step.define("element",
              converted(source.dtype, dtype, fmt::format("source[{} + {}]", start, offset)));
}

std::string Lines::gather(Merge merge, DType dtype, std::string_view total) const {
  if (lanes == 1) return {};
  return fmt::format(R"(
    shares[ITEM] = {0};
    BARRIER();
    for (int gap = $lanes / 2; gap > 0; gap /= 2) {{
      if (lane < gap) shares[ITEM] = {1};
      BARRIER();
    }}
    {0} = shares[ITEM - lane];
    BARRIER();)",
                     total, merged(merge, dtype, "shares[ITEM]", "shares[ITEM + gap]"));
}

void Lines::launch(Step& step, std::string_view name, int64_t flops, DType dtype,
                   std::string_view body) const {
  const int items = step.builder().traits().group_items;
  step.number(count, "line_count");
  step.number(length, "line_length");
  step.define("type", type_name(dtype));
  step.define("lanes", lanes);
  step.define("shares", lanes > 1 ? "LOCAL $type shares[ITEMS];" : "");
  step.define("each", "for (Index k = lane; k < length; k += $lanes)");
  step.define("body", body);
  step.launch(name, flops, {ceil_div(count, items / lanes), items}, R"(
    $shares
    const Index line = GROUP * (ITEMS / $lanes) + ITEM / $lanes;
    const int lane = ITEM % $lanes;
    const Index length = line < line_count ? line_length : 0;
    $body)");
}

}  // namespace tercel::gpu
