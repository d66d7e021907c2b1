#include "backends/gpu/step.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "backends/gpu/source/expressions.h"
#include "core/fail.h"

namespace tercel::gpu {

using fmt::format;

std::string Step::name_or_new(std::string_view name, char letter) {
  return name.empty() ? format("{}_{}", letter, names_++) : std::string(name);
}

std::string Step::pointer(const View& view, std::string_view name, bool writes) {
  const Layout& layout = view.layout;
  int64_t reach = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    reach += std::abs(layout.strides[axis]) * (layout.shape[axis] - 1);
  }
  largest_index_ = std::max({largest_index_, reach, element_count(layout.shape)});
  places_.push_back(use(view, writes));
  pointers_.push_back(
      {format("{}{}", writes ? "" : "const ", type_name(view.dtype)), name_or_new(name, 'p')});
  return pointers_.back().name;
}

std::string Step::number(int64_t value, std::string_view name) {
  largest_index_ = std::max(largest_index_, std::abs(value));
  scalars_.push_back({static_cast<uint64_t>(value)});
  values_.push_back({"Index", name_or_new(name, 'n')});
  return values_.back().name;
}

std::string Step::value(const Array& element, std::string_view name) {
  Scalar& scalar = scalars_.emplace_back(Scalar{0, element.byte_size()});
  std::memcpy(&scalar.bits, element.data(), scalar.bytes);
  values_.push_back({std::string(type_name(element.dtype())), name_or_new(name, 'c')});
  return values_.back().name;
}

// The divisions are the same text in each offset, so the compiler does them once.
std::vector<std::string> Step::offsets(std::vector<Layout> layouts, std::string_view index) {
  collapse(layouts);
  std::vector<std::string> sums(layouts.size());
  std::string outer = format("({})", index);
  for (int axis = layouts.front().rank() - 1; axis >= 0; --axis) {
    std::string position = outer;
    if (axis > 0) {
      const std::string extent = number(layouts.front().shape[axis]);
      position = format("rest({}, {})", outer, extent);
      outer = format("quotient({}, {})", outer, extent);
    }
    for (size_t i = 0; i < layouts.size(); ++i) {
      const int64_t stride = layouts[i].strides[axis];
      if (stride == 0) continue;
      sums[i].append(sums[i].empty() ? "" : " + ").append(position);
      if (stride != 1) sums[i].append(" * ").append(number(stride));
    }
  }
  for (std::string& sum : sums) sum = sum.empty() ? "0" : format("({})", sum);
  return sums;
}

std::string Step::resolve_index(std::string_view variable, int64_t extent) {
  std::vector<int64_t>& checked = builder_.parts_.checked_extents;
  places_.push_back({.offset = std::ssize(checked) * int64_t{sizeof(int64_t)}});
  pointers_.push_back({"i64", name_or_new({}, 'p')});
  checked.push_back(extent);
  return format(
      "if ({0} < -{1} || {0} >= {1}) {{ *{2} = {0}; {0} = 0; }}\nif ({0} < 0) {0} += {1};",
      variable, number(extent), pointers_.back().name);
}

void Step::define(std::string_view name, std::string_view text) {
  definitions_.insert_or_assign(std::string(name), text);
}

void Step::expand(std::string_view text, std::string& source) const {
  for (size_t mark = 0; (mark = text.find('$')) != std::string_view::npos;) {
    source += text.substr(0, mark);
    text.remove_prefix(mark + 1);
    const std::string_view name =
        text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    const auto found = definitions_.find(name);
    if (found == definitions_.end()) {
      source += '$';
    } else {
      expand(found->second, source);
      text.remove_prefix(name.size());
    }
  }
  source += text;
}

void Step::launch(std::string_view name, int64_t flops, Grid grid, std::string_view body) {
  if (grid.groups > std::numeric_limits<int32_t>::max()) {
    fail(ErrorCode::unsupported, "a {} kernel would need {} groups of work-items", name,
         grid.groups);
  }
  // With a margin, for a kernel that steps past the end before it looks.
  const bool is_wide = std::max(largest_index_, grid.groups * grid.items) >= int64_t{1} << 30;
  for (Scalar& scalar : scalars_) {
    if (scalar.bytes == 0) scalar.bytes = is_wide ? 8 : 4;
  }
  std::string source = format("typedef i{0} Index;\ntypedef u{0} Unsigned;\n#define ITEMS {1}\n",
                              is_wide ? 64 : 32, grid.items);
  expand(helpers_, source);
  const auto end = std::back_inserter(source);
  fmt::format_to(end, "KERNEL {}(", entry_point);
  for (const auto& [type, pointer] : pointers_)
    fmt::format_to(end, "BUFFER({}, {}),", type, pointer);
  for (const auto& [type, value] : values_) fmt::format_to(end, "const {} {},", type, value);
  source.back() = ')';
  source += " {\n";
  for (const auto& [type, pointer] : pointers_)
    fmt::format_to(end, "BIND({}, {})\n", type, pointer);
  expand(body, source);
  source += "\n}\n";
  builder_.launches_.push_back({builder_.parts_.commands.size(), std::move(source), grid,
                                std::move(places_), std::move(scalars_)});
  call(name, flops, {});
}

void Step::launch_each(std::string_view name, int64_t flops, int64_t count, std::string_view body) {
  const int items = builder_.traits().group_items;
  launch(name, flops, {ceil_div(count, items), items},
         format("const Index i = GROUP * ITEMS + ITEM;\nif (i >= {}) return;\n{}", number(count),
                body));
}

KernelReport& Step::call(std::string_view name, int64_t flops, Command command) {
  builder_.parts_.commands.push_back(std::move(command));
  KernelReport& report = record(name, flops);
  report.device = builder_.target().device.name();
  return report;
}

}  // namespace tercel::gpu
