#include "formats/openvino/operators/windows.h"

#include "formats/openvino/operators/attributes.h"
#include "graph/builder/windows.h"
#include "ops/padding.h"

namespace tercel::openvino {

AutoPad auto_pad_of(const Call& call) {
  using enum AutoPad;
  return mode<AutoPad>(call, "auto_pad",
                       {{"explicit", none},
                        {"notset", none},
                        {"valid", valid},
                        {"same_upper", same_upper},
                        {"same_lower", same_lower}});
}

Shape per_axis(const Call& call, std::string_view name, int count, int64_t fallback) {
  const Shape entries(integers(call, name));
  require(entries.empty() || entries.size() == count, "{:?} must have {} entries, not {}", name,
          count, entries.size());
  return entries.empty() ? Shape::filled(count, fallback) : entries;
}

Window stated_window(const Call& call, const Shape& sizes, std::string_view dilations) {
  const int rank = sizes.size();
  const auto padding = [&](std::string_view name) {
    return auto_pad_of(call) == AutoPad::none ? per_axis(call, name, rank, 0)
                                              : Shape::filled(rank, 0);
  };
  const Shape strides = per_axis(call, "strides", rank, 1);
  const Shape gaps = per_axis(call, dilations, rank, 1);
  const Shape before = padding("pads_begin");
  const Shape after = padding("pads_end");
  Window window;
  for (int i = 0; i < rank; ++i)
    window.push_back({sizes[i], strides[i], gaps[i], before[i], after[i]});
  return window;
}

Window padded_window(const Call& call, const Tensor& x, const Shape& sizes,
                     std::string_view dilations) {
  const Window window = stated_window(call, sizes, dilations);
  check_window(window, x);
  switch (auto_pad_of(call)) {
    case AutoPad::same_upper: return ops::with_same_padding(window, x, ops::OddPadding::after);
    case AutoPad::same_lower: return ops::with_same_padding(window, x, ops::OddPadding::before);
    default: return window;
  }
}

}  // namespace tercel::openvino
