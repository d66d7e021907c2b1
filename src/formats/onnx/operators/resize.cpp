#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/resize.h"

namespace tercel::onnx {
namespace {

using ops::Alignment;
using ops::Interpolation;
using ops::ResizedAxis;
using ops::Rounding;

Interpolation interpolation_of(const Call& call) {
  using enum Interpolation;
  return choice<Interpolation>(
      call, "mode",
      {{"nearest", nearest}, {"linear", linear}, {"bilinear", linear}, {"cubic", cubic}});
}

ops::ResizeOptions options_of(const Call& call) {
  return {
      .interpolation = interpolation_of(call),
      .alignment = choice<Alignment>(call, "coordinate_transformation_mode",
                                     {{"half_pixel", Alignment::half_pixel},
                                      {"half_pixel_symmetric", Alignment::half_pixel_symmetric},
                                      {"pytorch_half_pixel", Alignment::half_pixel_or_first},
                                      {"tf_half_pixel_for_nn", Alignment::pixel_centers},
                                      {"asymmetric", Alignment::asymmetric},
                                      {"align_corners", Alignment::corners},
                                      {"tf_crop_and_resize", Alignment::crop}}),
      .rounding = choice<Rounding>(call, "nearest_mode",
                                   {{"round_prefer_floor", Rounding::half_down},
                                    {"round_prefer_ceil", Rounding::half_up},
                                    {"floor", Rounding::down},
                                    {"ceil", Rounding::up}}),
      .cubic_slope = call.attribute("cubic_coeff_a", -0.75F),
      .antialias = flag(call, "antialias"),
      .exclude_outside = flag(call, "exclude_outside"),
      .outside_value = call.attribute("extrapolation_value", 0.0F),
  };
}

/// In single precision, as the standard's shape inference has it.
float scaled_extent(int64_t extent, double scale) {
  return static_cast<float>(extent) * static_cast<float>(scale);
}

std::vector<ResizedAxis> by_scales(const Tensor& x, const Axes& axes,
                                   const std::vector<double>& scales) {
  require(std::ssize(scales) == axes.size(), "{} scales cannot resize {} axes", scales.size(),
          axes.size());
  std::vector<ResizedAxis> targets;
  for (int i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0, "a scale must be positive, not {}", scales[i]);
    if (const int64_t extent = x.extent(axes[i]); scales[i] == 1) {
      targets.push_back({axes[i], extent});
    } else {
      targets.push_back({axes[i], convert<int64_t>(scaled_extent(extent, scales[i])), scales[i]});
    }
  }
  return targets;
}

std::vector<ResizedAxis> by_sizes(const Call& call, const Axes& axes) {
  const Tensor& x = call.input(0);
  const Shape sizes(call.integers(3));
  require(sizes.size() == axes.size(), "the sizes {} cannot resize {} axes", sizes, axes.size());
  std::vector<ResizedAxis> targets;
  std::vector<double> ratios;
  for (int i = 0; i < axes.size(); ++i) {
    targets.push_back({axes[i], sizes[i]});
    ratios.push_back(static_cast<double>(sizes[i]) / static_cast<double>(x.extent(axes[i])));
  }
  const auto [least, most] = std::ranges::minmax(ratios);
  const auto scale = choice<std::optional<double>>(
      call, "keep_aspect_ratio_policy",
      {{"stretch", {}}, {"not_larger", least}, {"not_smaller", most}});
  if (!scale) return targets;
  for (ResizedAxis& target : targets) {
    target.extent = convert<int64_t>(*scale * static_cast<double>(x.extent(target.axis)) + 0.5);
    target.scale = scale;
  }
  return targets;
}

void set_crops(const Call& call, std::vector<ResizedAxis>& targets) {
  const std::vector<double> bounds = call.read(call.input(1)).to_doubles();
  require(bounds.size() == 2 * targets.size(), "{} bounds cannot crop {} axes", bounds.size(),
          targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    targets[i].crop_start = bounds[i];
    targets[i].crop_end = bounds[targets.size() + i];
  }
}

/// Where the standard's text and its test cases give different results, neither is guessed.
void refuse_ambiguity(const Tensor& x, const ResizedAxis& target, Alignment alignment) {
  const float scaled = target.scale ? scaled_extent(x.extent(target.axis), *target.scale) : 0;
  if ((alignment == Alignment::corners || alignment == Alignment::crop) &&
      scaled != std::floor(scaled)) {
    fail(ErrorCode::unsupported,
         "{} is not supported with a scale that gives the fractional length {}, on which the "
         "standard is ambiguous; give sizes instead",
         alignment == Alignment::crop ? "tf_crop_and_resize" : "align_corners", scaled);
  }
}

Tensor upsample(const Call& call) {
  const Tensor& x = call.input(0);
  std::vector<double> scales;
  if (call.version() < 7) {
    scales = {1, 1, call.attribute<float>("height_scale"), call.attribute<float>("width_scale")};
  } else if (call.version() < 9) {
    const auto& listed = call.attribute<Floats>("scales");
    scales.assign(listed.begin(), listed.end());
  } else {
    scales = call.read(call.input(1)).to_doubles();
  }
  return ops::resize(x, by_scales(x, axis_range(0, x.rank()), scales),
                     {interpolation_of(call), Alignment::asymmetric, Rounding::up_if_shrinking});
}

Tensor resize(const Call& call) {
  if (call.version() < 11) return upsample(call);
  const Tensor& x = call.input(0);
  const ops::ResizeOptions options = options_of(call);
  const auto* listed = call.find_attribute<Integers>("axes");
  const Axes axes = listed != nullptr ? distinct_axes(*listed, x.rank()) : axis_range(0, x.rank());
  std::vector<ResizedAxis> targets;
  if (call.has_input(3) && call.input(3).size() > 0) {
    targets = by_sizes(call, axes);
  } else {
    targets = by_scales(x, axes, call.read(call.input(2)).to_doubles());
    for (const ResizedAxis& target : targets) refuse_ambiguity(x, target, options.alignment);
  }
  if (options.alignment == Alignment::crop) set_crops(call, targets);
  return ops::resize(x, targets, options);
}

}  // namespace

Family resize_operators() {
  return {
      {"Resize", resize},
      {"Upsample", upsample},
  };
}

}  // namespace tercel::onnx
