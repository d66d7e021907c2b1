#include "backends/gpu/kernels/custom.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/source/expressions.h"
#include "backends/gpu/step.h"

namespace tercel::gpu {
namespace {

const std::string& source_for(const Traits& traits, const CustomKernel& kernel) {
  return traits.dialect == Dialect::cuda ? kernel.cuda : kernel.opencl;
}

/// Declares the pointer `name` and what goes with it, and gives the statements that the body needs.
std::string declare(Step& step, const std::string& name, const View& view, bool writes) {
  const Shape& shape = view.layout.shape;
  writes ? step.write(view, name) : step.read(view, name);
  step.number(element_count(shape), name + "_size");
  step.add_helpers(fmt::format("typedef {1} {0}_type;\nenum {{ {0}_rank = {2} }};\n", name,
                               type_name(view.dtype), shape.size()));
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(step.number(extent));
  if (extents.empty()) extents.emplace_back("1");  // C has no empty arrays
  return fmt::format("const Index {}_shape[] = {{{}}};\n", name, fmt::join(extents, ", "));
}

/// The source from `first` to `last`, numbered so that the compiler's log gives the user's lines.
std::string numbered(std::string_view source, size_t first, size_t last) {
  return fmt::format("#line {} \"source\"\n{}\n",
                     1 + std::ranges::count(source.substr(0, first), '\n'),
                     source.substr(first, last - first));
}

/// Where the line of three dashes begins that ends the source's functions, or `npos`.
size_t find_divider(std::string_view source) {
  constexpr std::string_view blanks = " \t\r";
  for (size_t start = 0; start < source.size();) {
    const size_t end = std::min(source.find('\n', start), source.size());
    const size_t first = source.find_first_not_of(blanks, start);
    if (first < end && source.substr(first).starts_with("---") &&
        source.find_first_not_of(blanks, first + 3) >= end) {
      return first;
    }
    start = end + 1;
  }
  return std::string_view::npos;
}

}  // namespace

bool runs_on(const Traits& traits, const CustomKernel& kernel) {
  const auto is_held = [&](const auto& result) {
    return result.first != DType::f64 || traits.has_f64;
  };
  return !source_for(traits, kernel).empty() && element_count(kernel.results.at(0).second) > 0 &&
         std::ranges::all_of(kernel.results, is_held);
}

// The step defines no "$name", so the user's text reaches the compiler as it is.
void lower_custom(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const CustomKernel& kernel = *as<kind::Custom>(x)->kernel;
  std::vector<View> operands;
  for (const Tensor& operand : inputs_of(x)) {
    operands.push_back(builder.row_major(builder.view(operand)));
  }
  Step step(builder);
  std::string body;
  for (size_t index = 0; index < operands.size(); ++index) {
    body += declare(step, fmt::format("in{}", index), operands[index], false);
  }
  // Results of other types belong to other nodes, and are written here only to be dropped.
  const View whole = builder.result(x, axis_range(0, x.rank()));
  int64_t start = 0;
  for (size_t index = 0; index < kernel.results.size(); ++index) {
    const auto& [dtype, shape] = kernel.results[index];
    const int64_t size = element_count(shape);
    Layout layout = Layout::row_major(shape);
    const bool is_own = dtype == x.dtype() && size > 0;
    if (is_own) layout.offset = std::exchange(start, start + size);
    const View room = is_own ? whole : builder.temporary(dtype, Layout::row_major({size + 1}));
    body += declare(step, fmt::format("out{}", index), room.with(layout), true);
  }

  const std::string_view source = source_for(builder.traits(), kernel);
  const size_t divider = find_divider(source);
  const bool has_functions = divider != std::string_view::npos;
  if (has_functions) step.add_helpers(numbered(source, 0, divider));
  body += fmt::format("{{\n{}}}", numbered(source, has_functions ? divider + 3 : 0, source.size()));
  step.launch_each("custom", 0, element_count(kernel.results[0].second), body);
}

}  // namespace tercel::gpu
