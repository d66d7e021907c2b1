#include <cmath>

#include "formats/pytorch/operators/common.h"
#include "ops/resize.h"
#include "ops/sampling.h"

namespace tercel::pytorch {
namespace {

using ops::Interpolation;

/// The factors come as one list, or one by one. They may come beside the extents.
std::vector<ops::ResizedAxis> targets(Args a) {
  const Tensor x = a.self();
  const Shape extents = a.shape("output_size");
  std::vector<double> factors = a.reals("scales");
  if (!is_list(a.type("scales"))) {
    factors = {a.real("scales", 0), a.real("second_scale", 0), a.real("third_scale", 0)};
  }
  const int axes = x.rank() - 2;
  require(axes > 0 && (extents.empty() || extents.size() == axes) && std::ssize(factors) >= axes,
          "it needs an extent or a factor for each spatial axis of {}", x.shape());
  std::vector<ops::ResizedAxis> all;
  for (int i = 0; i < axes; ++i) {
    const double wanted = std::floor(static_cast<double>(x.extent(i + 2)) * factors[i]);
    require(wanted >= 0 && wanted < 0x1p48, "it cannot scale by {}", factors[i]);
    all.push_back({i + 2, extents.empty() ? static_cast<int64_t>(wanted) : extents[i]});
    if (factors[i] > 0 && !a.flag("align_corners")) all.back().scale = factors[i];
  }
  return all;
}

// PyTorch finds the neighbours in single precision, and so picks another one now and then.
template <bool exact>
Tensor nearest(Args a) {
  Tensor x = a.self();
  const std::vector<ops::ResizedAxis> axes = targets(a);
  for (auto target = axes.rbegin(); target != axes.rend(); ++target) {
    const auto from = static_cast<double>(x.extent(target->axis));
    const auto to = static_cast<double>(target->extent);
    const bool is_whole = !exact && axes.size() == 2 && (to == from || to == 2 * from);
    const double step = target->scale && !is_whole ? 1 / *target->scale : from / to;
    if (step == 1 && to == from) continue;
    const Tensor places = (cast(iota(target->extent), DType::f32) + (exact ? 0.5 : 0)) * step;
    x = take(x, cast(minimum(floor(places), from - 1), DType::i64), target->axis);
  }
  return x;
}

template <Interpolation interpolation, bool antialias = false>
Tensor blended(Args a) {
  std::vector<ops::ResizedAxis> axes = targets(a);
  const bool aligns = a.flag("align_corners");
  if (antialias && aligns)
    fail(ErrorCode::unsupported, "it cannot both antialias and align corners");
  for (ops::ResizedAxis& target : axes) {
    const bool stays = target.extent == a.self().extent(target.axis);
    if (stays && (antialias || interpolation == Interpolation::linear)) target.scale.reset();
  }
  return ops::resize(a.self(), axes,
                     {.interpolation = interpolation,
                      .alignment = aligns ? ops::Alignment::corners : ops::Alignment::half_pixel,
                      .cubic_slope = antialias ? -0.5 : -0.75,
                      .antialias = antialias,
                      .exclude_outside = antialias});
}

Tensor sample_grid(Args a) {
  constexpr std::array modes{Interpolation::linear, Interpolation::nearest, Interpolation::cubic};
  const int64_t mode = a.integer("interpolation_mode");
  const int64_t outside = a.integer("padding_mode");
  require(mode >= 0 && mode < 3 && outside >= 0 && outside < 3, "there are no modes {} and {}",
          mode, outside);
  return ops::grid_sample(
      a.self(), a.tensor("grid"),
      {modes[mode], static_cast<ops::Outside>(outside), a.flag("align_corners")});
}

Tensor affine_grid(Args a) {
  const Shape size = a.shape("size");
  require(size.size() > 2, "images cannot have the shape {}", size);
  return ops::affine_grid(a.self(), size.range(2, size.size()), a.flag("align_corners"));
}

}  // namespace

Rows resampling_rows() {
  constexpr std::string_view picks = "self, output_size, scales, second_scale, third_scale";
  constexpr std::string_view blends =
      "self, output_size, align_corners, scales, second_scale, third_scale";
  return {
      {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", picks, nearest<false>},
      {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d", picks,
       nearest<true>},
      {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d", blends,
       blended<Interpolation::linear>},
      {"upsample_bicubic2d", blends, blended<Interpolation::cubic>},
      {"_upsample_bilinear2d_aa", blends, blended<Interpolation::linear, true>},
      {"_upsample_bicubic2d_aa", blends, blended<Interpolation::cubic, true>},
      {"grid_sampler grid_sampler_2d grid_sampler_3d",
       "input, grid, interpolation_mode, padding_mode, align_corners", sample_grid},
      {"affine_grid_generator", "theta, size, align_corners", affine_grid},
  };
}

}  // namespace tercel::pytorch
