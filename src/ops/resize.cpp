// Resizing goes axis by axis. Positions and weights are float64 tensors over `iota`, so they are
// constants that a backend folds.

#include "ops/resize.h"

#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "core/fail.h"
#include "graph/spellings.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

Tensor count_up(int64_t count) { return cast(iota(count), DType::f64); }

class AxisResizer {
 public:
  AxisResizer(int64_t old_extent, const ResizedAxis& target, const ResizeOptions& options)
      : target_(target),
        options_(options),
        from_(static_cast<double>(old_extent)),
        to_(static_cast<double>(target.extent)),
        scale_(target.scale.value_or(to_ / from_)) {}

  bool changes_nothing() const {
    return from_ == to_ && scale_ == 1 && target_.crop_start == 0 && target_.crop_end == 1;
  }

  bool shrinks() const { return to_ < from_; }

  Tensor resample(const Tensor& x) const {
    if (options_.interpolation != Interpolation::nearest) return blend(x);
    return take(x, clamped(nearest(sources())), target_.axis);
  }

  /// Fills the positions that a crop takes from outside the input.
  Tensor fill_outside(const Tensor& y) const {
    const Tensor at = sources();
    const Tensor outside = bitwise_or(less(at, 0), greater(at, from_ - 1));
    return where(along(outside, target_.axis, y), scalar(y.dtype(), options_.outside_value), y);
  }

 private:
  /// x / scale, such that a quotient that is meant to be whole, or a half, comes out so.
  Tensor unscaled(const Tensor& x) const {
    if (!target_.scale) return x * from_ / to_;
    // Models hold scales in single precision, where a third times 3 is more than 1.
    return cast(cast(x / scale_, DType::f32), DType::f64);
  }

  Tensor sources() const {
    const Tensor i = count_up(target_.extent);
    switch (options_.alignment) {
      case Alignment::half_pixel: break;
      case Alignment::half_pixel_symmetric: return unscaled(i - (to_ - 1) / 2) + (from_ - 1) / 2;
      case Alignment::half_pixel_or_first: return to_ == 1 ? i : unscaled(i + 0.5) - 0.5;
      case Alignment::pixel_centers: return unscaled(i + 0.5);
      case Alignment::asymmetric: return unscaled(i);
      case Alignment::corners: return to_ == 1 ? i : i * (from_ - 1) / (to_ - 1);
      case Alignment::crop: {
        const double length = (target_.crop_end - target_.crop_start) * (from_ - 1);
        const Tensor offsets = to_ == 1 ? i + length / 2 : i * length / (to_ - 1);
        // Rounded as the bounds were, so that a crop that ends at the edge stays inside.
        return cast(cast(offsets + target_.crop_start * (from_ - 1), DType::f32), DType::f64);
      }
    }
    return unscaled(i + 0.5) - 0.5;
  }

  Tensor nearest(const Tensor& at) const {
    switch (options_.rounding) {
      case Rounding::half_down: return ceil(at - 0.5);
      case Rounding::half_up: return floor(at + 0.5);
      case Rounding::up: return ceil(at);
      case Rounding::up_if_shrinking: return scale_ < 1 ? ceil(at) : floor(at);
      case Rounding::down: break;
    }
    return floor(at);
  }

  Tensor clamped(const Tensor& at) const { return cast(clip(at, 0, from_ - 1), DType::i64); }

  /// The triangle, or Keys' cubic.
  Tensor filter(const Tensor& distance) const {
    if (options_.interpolation == Interpolation::linear) return relu(1 - distance);
    const double a = options_.cubic_slope;
    const Tensor d = minimum(distance, 2);
    return where(less(d, 1), ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * (d - 2) * (d - 2));
  }

  Tensor blend(const Tensor& x) const {
    const double squeeze = options_.antialias ? std::min(scale_, 1.0) : 1;
    const double radius = options_.interpolation == Interpolation::linear ? 1 : 2;
    const int64_t reach = element_count({convert<int64_t>(std::ceil(radius / squeeze))});
    const double steps = options_.table_steps;
    const Tensor at = steps > 0 ? round(sources() * steps) / steps : sources();
    const Tensor taps = floor(at) + expand_dims(count_up(2 * reach) - (reach - 1), 1);
    Tensor weights = filter(abs(taps - at) * squeeze);
    if (options_.exclude_outside)
      weights = where(equal(taps, clip(taps, 0, from_ - 1)), weights, 0);
    weights = cast(weights / sum(weights, {0}, true), x.dtype());
    Shape shape = x.shape();
    shape[target_.axis] = target_.extent;
    const Tensor y =
        make_node(kind::Blend{target_.axis}, {x, clamped(taps), weights}, x.dtype(), shape);
    return x.dtype() == DType::f32 ? y : spell_out(y);
  }

  ResizedAxis target_;
  ResizeOptions options_;
  double from_;
  double to_;
  double scale_;
};

}  // namespace

Tensor resize(const Tensor& x, std::span<const ResizedAxis> axes, const ResizeOptions& options) {
  Shape shape = x.shape();
  for (const ResizedAxis& target : axes) shape[target.axis] = target.extent;
  if (element_count(shape) == 0) return full(x.dtype(), shape, 0);
  require(x.size() > 0, "cannot resize {}, which is empty, to {}", x.shape(), shape);

  // Gathering along the last axis costs most, so it should see the least data: it comes after the
  // others that shrink, and before those that grow.
  std::vector<AxisResizer> resizers;
  for (const ResizedAxis& target : axes) {
    const AxisResizer resizer(x.extent(target.axis), target, options);
    if (resizer.changes_nothing()) continue;
    resizers.insert(std::ranges::find_if_not(resizers, &AxisResizer::shrinks), resizer);
  }
  const bool blends = options.interpolation != Interpolation::nearest && !resizers.empty();
  Tensor y = blends ? widened(x) : x;
  for (const AxisResizer& resizer : resizers) y = resizer.resample(y);
  if (options.alignment == Alignment::crop) {
    for (const AxisResizer& resizer : resizers) y = resizer.fill_outside(y);
  }
  return cast(blends && !is_float(x.dtype()) ? round(y) : y, x.dtype());
}

}  // namespace tercel::ops
