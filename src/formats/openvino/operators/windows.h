#pragma once

#include "program/call.h"
#include "tercel/window.h"

namespace tercel::openvino {

enum class AutoPad : uint8_t { none, valid, same_upper, same_lower };

AutoPad auto_pad_of(const Call& call);

/// A list with one entry for each of `count` spatial axes, all `fallback` if it is left out.
Shape per_axis(const Call& call, std::string_view name, int count, int64_t fallback);

/// The window of those `sizes` that the attributes spell out, without automatic padding.
Window stated_window(const Call& call, const Shape& sizes,
                     std::string_view dilations = "dilations");

/// The same, checked against `x` and padded for it.
Window padded_window(const Call& call, const Tensor& x, const Shape& sizes,
                     std::string_view dilations = "dilations");

}  // namespace tercel::openvino
