#include "ops/regions.h"

#include <cmath>
#include <limits>

#include "core/elements.h"
#include "core/fail.h"
#include "core/thread_pool.h"
#include "ops/pixels.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

// Bounds the time that the four numbers of a box can ask for.
constexpr int64_t most_samples = int64_t{1} << 16;

template <class T>
using Taps = std::vector<Tap<T>>;

/// One axis of a region, and of its image.
template <class T>
struct Side {
  T from;
  T to;
  int64_t bins;
  int64_t extent;
  int64_t stride;
};

/// The two pixels around a sample. One that lies over a pixel outside the image counts as zero.
template <class T>
std::array<Tap<T>, 2> neighbours(const Side<T>& side, T at) {
  if (!(at >= -1 && at <= static_cast<T>(side.extent))) return {};
  at = std::clamp(at, T{0}, static_cast<T>(side.extent - 1));
  const int64_t low = std::min(static_cast<int64_t>(at), side.extent - 1);
  const T share = at - static_cast<T>(low);
  return {
      {{low * side.stride, 1 - share}, {std::min(low + 1, side.extent - 1) * side.stride, share}}};
}

/// Leaves a pixel one tap for a mean. A maximum needs two, its least weight and its greatest, since
/// the pixel may have either sign.
template <class T>
void merge_repeats(Taps<T>& taps, bool for_maximum) {
  std::ranges::sort(taps, {}, [](const Tap<T>& tap) { return std::pair(tap.offset, tap.weight); });
  const size_t allowed = for_maximum ? 2 : 1;
  size_t kept = 0;
  for (const Tap<T> tap : taps) {
    if (kept < allowed || taps[kept - allowed].offset != tap.offset) {
      taps[kept++] = tap;
    } else {
      taps[kept - 1].weight = tap.weight + (for_maximum ? 0 : taps[kept - 1].weight);
    }
  }
  taps.resize(kept);
}

template <class T>
void aligned_taps(const Side<T>& side, const RegionPooling& pooling, int64_t bin, Taps<T>& taps) {
  const T shift = pooling.half_pixel ? 0.5 : 0;
  const T start = side.from - shift;
  const T length = side.to - shift - start;
  const T size = (pooling.half_pixel ? length : std::max(length, T{1})) / static_cast<T>(side.bins);
  const int64_t samples = pooling.samples > 0 ? pooling.samples : convert<int64_t>(std::ceil(size));
  require(samples <= most_samples, "a bin may have {} samples along a side, not {}", most_samples,
          samples);
  const auto count = static_cast<T>(samples);
  for (int64_t i = 0; i < samples; ++i) {
    const T at = start + static_cast<T>(bin) * size + (static_cast<T>(i) + T{0.5}) * size / count;
    for (Tap<T> tap : neighbours(side, at)) {
      if (!pooling.takes_maximum) tap.weight /= count;
      taps.push_back(tap);
    }
  }
  merge_repeats(taps, pooling.takes_maximum);
}

template <class T>
void whole_taps(const Side<T>& side, int64_t bin, Taps<T>& taps) {
  const T start = std::round(side.from);
  const T size = std::max(std::round(side.to) - start + 1, T{1}) / static_cast<T>(side.bins);
  const auto inside = [&](T at) {
    return std::clamp<int64_t>(convert<int64_t>(at), 0, side.extent);
  };
  const int64_t end = inside(start + std::ceil(static_cast<T>(bin + 1) * size));
  for (int64_t at = inside(start + std::floor(static_cast<T>(bin) * size)); at < end; ++at) {
    taps.push_back({at * side.stride, 1});
  }
}

struct Settings {
  RegionPooling pooling;
  bool interpolates;

  auto fields() const { return std::tuple_cat(pooling.fields(), std::tie(interpolates)); }
};

/// A bin's taps are the products of its taps along each axis.
template <class T>
class RegionKernel {
 public:
  RegionKernel(const Settings& settings, std::span<const Array> operands, const Array& result)
      : settings_(settings),
        shape_(operands[0].shape()),
        pixels_(operands[0].values<const T>().data()),
        boxes_(operands[1].values<const T>().data()),
        images_(operands[2].values<const int64_t>()),
        result_(result.values<T>().data()) {}

  void run(int threads) const {
    parallel_for(threads, std::ssize(images_), [&](int64_t region, int) { pool(region); });
  }

 private:
  std::vector<Taps<T>> taps_of_bins(const Side<T>& side) const {
    std::vector<Taps<T>> bins(side.bins);
    for (int64_t bin = 0; bin < side.bins; ++bin) {
      bins[bin].reserve(8);
      if (settings_.interpolates) {
        aligned_taps(side, settings_.pooling, bin, bins[bin]);
      } else {
        whole_taps(side, bin, bins[bin]);
      }
    }
    return bins;
  }

  void pool(int64_t region) const {
    const RegionPooling& pooling = settings_.pooling;
    const int64_t channels = shape_[3];
    const int64_t row = shape_[2] * channels;
    require(images_[region] >= 0 && images_[region] < shape_[0],
            "region {} lies in image {} of a batch of {}", region, images_[region], shape_[0]);
    const T* image = pixels_ + images_[region] * shape_[1] * row;
    const auto edge = [&](int i) { return boxes_[4 * region + i] * static_cast<T>(pooling.scale); };
    const auto rows = taps_of_bins({edge(1), edge(3), pooling.height, shape_[1], row});
    const auto columns = taps_of_bins({edge(0), edge(2), pooling.width, shape_[2], channels});

    T* out = result_ + region * pooling.height * pooling.width * channels;
    Taps<T> taps;
    for (const Taps<T>& down : rows) {
      for (const Taps<T>& across : columns) {
        taps.clear();
        for (const Tap<T>& y : down) {
          for (const Tap<T>& x : across) taps.push_back({y.offset + x.offset, y.weight * x.weight});
        }
        if (pooling.takes_maximum && !taps.empty()) {
          take_maximum(image, taps, channels, out);
        } else {
          blend<T>(image, taps, channels, out);
        }
        out += channels;
      }
    }
  }

  static void take_maximum(const T* image, const Taps<T>& taps, int64_t channels, T* out) {
    std::fill_n(out, channels, -std::numeric_limits<T>::infinity());
    for (const auto [offset, weight] : taps) {
      for (int64_t i = 0; i < channels; ++i) {
        const T value = weight * image[offset + i];
        out[i] = std::isnan(value) ? value : std::max(out[i], value);
      }
    }
  }

  const Settings& settings_;
  Shape shape_;
  const T* pixels_;
  const T* boxes_;
  std::span<const int64_t> images_;
  T* result_;
};

Tensor pool_regions(std::string name, const Tensor& x, const Tensor& boxes, const Tensor& images,
                    const Settings& settings) {
  const RegionPooling& pooling = settings.pooling;
  require(x.rank() == 4 && x.extent(2) > 0 && x.extent(3) > 0,
          "regions lie in images of [batch, channels, height, width], not in {}", x.shape());
  require(images.rank() == 1 && boxes.shape() == Shape{images.size(), 4},
          "boxes of shape {} in images of shape {} are not [count, 4] and [count]", boxes.shape(),
          images.shape());
  require(pooling.height > 0 && pooling.width > 0 && pooling.samples >= 0,
          "a region cannot have {} by {} bins with {} samples a side", pooling.height,
          pooling.width, pooling.samples);
  const Tensor pixels = channels_last(widened(x));
  const Tensor bins = apply_to_pixels<RegionKernel>(
      std::move(name), settings, {pixels, cast(boxes, pixels.dtype()), cast(images, DType::i64)},
      {images.size(), pooling.height, pooling.width, x.extent(1)});
  return cast(channels_first(bins), x.dtype());
}

}  // namespace

Tensor roi_align(const Tensor& x, const Tensor& boxes, const Tensor& images,
                 const RegionPooling& pooling) {
  return pool_regions("roi_align", x, boxes, images, {pooling, true});
}

Tensor roi_max_pool(const Tensor& x, const Tensor& boxes, const Tensor& images,
                    const RegionPooling& pooling) {
  Settings settings{pooling, false};
  settings.pooling.takes_maximum = true;
  return pool_regions("roi_max_pool", x, boxes, images, settings);
}

}  // namespace tercel::ops
