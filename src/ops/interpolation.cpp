#include "ops/interpolation.h"

#include <cmath>

#include "core/fail.h"
#include "core/thread_pool.h"
#include "ops/pixels.h"

namespace tercel::ops {
namespace {

/// The pixel that stands for a position outside an axis.
int64_t folded(int64_t position, int64_t extent, const Sampling& sampling) {
  if (sampling.outside == Outside::edge || extent == 1) {
    return std::clamp<int64_t>(position, 0, extent - 1);
  }
  const int64_t period = 2 * (sampling.align_corners ? extent - 1 : extent);
  const int64_t phase = (position % period + period) % period;
  return std::min(phase, period - phase - (sampling.align_corners ? 0 : 1));
}

/// The weights of the `Count` pixels around a place that lies `share` of the way to the next one.
template <int Count, class T>
std::array<T, Count> weights_at(T share) {
  if constexpr (Count == 1) {
    return {1 + share};  // The share is 0, or NaN.
  } else if constexpr (Count == 2) {
    return {1 - share, share};
  } else {
    constexpr T a = -0.75;  // Keys' cubic
    const auto near = [](T d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
    const auto far = [](T d) { return a * (d - 1) * (d - 2) * (d - 2); };
    return {far(1 + share), near(share), near(1 - share), far(2 - share)};
  }
}

template <int Count, class T>
struct Neighbours {
  int64_t first;
  std::array<T, Count> weights;
};

template <int Count, class T>
[[gnu::always_inline]] inline Neighbours<Count, T> neighbours_of(T at) {
  constexpr T far_away = 0x1p40;
  if (std::abs(at) > far_away) at = std::copysign(far_away, at);
  // NaN goes to the first pixel, and spoils its weight.
  auto whole = static_cast<int64_t>(std::isnan(at) ? 0 : at);
  whole -= static_cast<int64_t>(at < static_cast<T>(whole));
  return {whole - (Count - 1) / 2, weights_at<Count>(at - static_cast<T>(whole))};
}

template <class T>
class InterpolationKernel {
 public:
  InterpolationKernel(const Sampling& sampling, std::span<const Array> operands,
                      const Array& result)
      : sampling_(sampling),
        shape_(operands[0].shape()),
        strides_(row_major_strides(shape_)),
        pixels_(operands[0].values<const T>().data()),
        count_(operands[1].size() / shape_[0]),
        result_(result.values<T>().data()) {
    for (const Array& axis : operands.subspan(1)) places_.push_back(axis.values<const T>().data());
  }

  void run(int threads) const {
    const int64_t piece = ceil_div(16384, 16 + shape_.back());  // some ten microseconds
    const int64_t pieces = ceil_div(count_, piece);
    parallel_for(threads, shape_[0] * pieces, [&](int64_t task, int) {
      const int64_t image = task / pieces;
      const int64_t first = task % pieces * piece;
      const int64_t last = std::min(first + piece, count_);
      switch (sampling_.interpolation) {
        case Interpolation::nearest: sample<1>(image, first, last); break;
        case Interpolation::linear: sample<2>(image, first, last); break;
        case Interpolation::cubic: sample<4>(image, first, last);
      }
    });
  }

 private:
  template <int Count>
  void sample(int64_t image, int64_t first, int64_t last) const {
    const int64_t channels = shape_.back();
    const T* pixels = pixels_ + image * strides_[0];
    for (int64_t i = image * count_ + first; i < image * count_ + last; ++i) {
      T* out = result_ + i * channels;
      if (places_.size() != 2 || !sample_inside_plane<Count>(pixels, i, out)) {
        sample_anywhere<Count>(pixels, i, out);
      }
    }
  }

  /// The usual case, in which all loops have a fixed length. False if a tap would lie outside.
  template <int Count>
  bool sample_inside_plane(const T* pixels, int64_t place, T* out) const {
    const auto y = neighbours_of<Count>(places_[0][place]);
    const auto x = neighbours_of<Count>(places_[1][place]);
    if (std::min(y.first, x.first) < 0 || y.first + Count > shape_[1] ||
        x.first + Count > shape_[2]) {
      return false;
    }
    std::array<Tap<T>, Count * Count> taps;
#pragma GCC unroll 16
    for (int i = 0; i < Count * Count; ++i) {
      taps[i] = {(y.first + i / Count) * strides_[1] + (x.first + i % Count) * strides_[2],
                 y.weights[i / Count] * x.weights[i % Count]};
    }
    blend(pixels, taps, shape_[3], out);
    return true;
  }

  template <int Count>
  void sample_anywhere(const T* pixels, int64_t place, T* out) const {
    std::array<Tap<T>, Count * Count * Count * Count> taps;
    static_assert(max_spatial_rank == 4);
    taps[0] = {0, 1};
    size_t count = 1;
    for (int axis = 0; axis < places_.size(); ++axis) {
      count = spread<Count>(taps.data(), count, axis + 1, places_[axis][place]);
    }
    blend(pixels, std::span(taps).first(count), shape_.back(), out);
  }

  /// Replaces the `count` taps with their products with the taps along one more axis.
  template <int Count>
  size_t spread(Tap<T>* taps, size_t count, int axis, T at) const {
    const auto [first, weights] = neighbours_of<Count>(at);
    const int64_t extent = shape_[axis];
    std::array<Tap<T>, Count> along{};
    size_t inside = 0;
    for (int i = 0; i < Count; ++i) {
      int64_t position = first + i;
      if (position < 0 || position >= extent) {
        if (sampling_.outside == Outside::zeros) continue;
        position = folded(position, extent, sampling_);
      }
      along[inside++] = {position * strides_[axis], weights[i]};
    }
    for (size_t t = count; t-- > 0;) {
      const Tap<T> tap = taps[t];
      for (size_t i = 0; i < inside; ++i) {
        taps[t * inside + i] = {tap.offset + along[i].offset, tap.weight * along[i].weight};
      }
    }
    return count * inside;
  }

  const Sampling& sampling_;
  Shape shape_;
  Strides strides_;
  const T* pixels_;
  PerAxis<const T*> places_;
  int64_t count_;  // of places in each image
  T* result_;
};

}  // namespace

Tensor interpolate(std::string name, const Tensor& pixels, std::span<const Tensor> places,
                   const Sampling& sampling) {
  if (std::ssize(places) > max_spatial_rank) {
    fail(ErrorCode::unsupported, "images can be sampled along {} axes, not {}", max_spatial_rank,
         places.size());
  }
  Shape shape = places[0].shape();
  shape.push_back(pixels.extent(-1));
  require(pixels.size() > 0 || element_count(shape) == 0, "an empty image has no pixels to sample");
  std::vector<Tensor> operands{pixels};
  for (const Tensor& at : places) {
    operands.push_back(sampling.interpolation == Interpolation::nearest ? round(at) : at);
  }
  return apply_to_pixels<InterpolationKernel>(std::move(name), sampling, std::move(operands),
                                              shape);
}

}  // namespace tercel::ops
