#include "cli/files/picture.h"

#include <stb_image.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "cli/files/contents.h"
#include "cli/files/picture_metadata.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

using Samples = std::vector<uint16_t>;

constexpr int64_t largest_file = 2'000'000'000;  // stb takes the length as an int

void expect_usable(Size size) {
  require(size.height > 0 && size.width > 0 && size.height <= most_pixels / size.width,
          "a picture must have 1 to {} pixels, not {}x{}", most_pixels, size.height, size.width);
}

/// A picture of `size`, whose pixel (y, x) is the one at `source(y, x)` in `picture`.
template <class Source>
Picture rearranged(const Picture& picture, Size size, Source source) {
  const int channels = picture.channels;
  Picture result{size, channels, Samples(size.height * size.width * channels)};
  auto next = result.samples.begin();
  for (int64_t y = 0; y < size.height; ++y) {
    for (int64_t x = 0; x < size.width; ++x) {
      const auto [row, column] = source(y, x);
      const int64_t pixel = row * picture.size.width + column;
      next = std::copy_n(picture.samples.begin() + pixel * channels, channels, next);
    }
  }
  return result;
}

Picture upright(const Picture& stored, Orientation orientation) {
  const Size size = stored.size;
  return rearranged(stored, orientation.transposed ? Size{size.width, size.height} : size,
                    [&](int64_t y, int64_t x) {
                      if (orientation.transposed) std::swap(y, x);
                      return std::pair(orientation.rows_reversed ? size.height - 1 - y : y,
                                       orientation.columns_reversed ? size.width - 1 - x : x);
                    });
}

struct Taps {
  int64_t first = 0;
  std::vector<double> weights;
};

/// What position `index` of `to` takes from `from` positions: a triangle around its centre, widened
/// when shrinking so that none is skipped.
Taps taps_at(int64_t index, int64_t from, int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(step, 1.0);
  const double centre = (static_cast<double>(index) + 0.5) * step - 0.5;
  Taps taps{std::max<int64_t>(0, std::lrint(std::ceil(centre - reach)))};
  const int64_t last = std::min<int64_t>(from - 1, std::lrint(std::floor(centre + reach)));
  for (int64_t position = taps.first; position <= last; ++position) {
    taps.weights.push_back(reach - std::abs(static_cast<double>(position) - centre));
  }
  const double sum = std::reduce(taps.weights.begin(), taps.weights.end());
  for (double& weight : taps.weights) weight /= sum;
  return taps;
}

/// Resizes samples of shape [lines, from, inner] to [lines, to, inner].
Samples resampled(const Samples& samples, int64_t from, int64_t to, int64_t inner) {
  const int64_t lines = std::ssize(samples) / (from * inner);
  Samples result(lines * to * inner);
  for (int64_t index = 0; index < to; ++index) {
    const auto [first, weights] = taps_at(index, from, to);
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t i = 0; i < inner; ++i) {
        double sum = 0;
        for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
          sum += weights[tap] * samples[(line * from + first + tap) * inner + i];
        }
        result[(line * to + index) * inner + i] = static_cast<uint16_t>(std::lrint(sum));
      }
    }
  }
  return result;
}

Picture decode(std::string_view contents, int channels) {
  const auto* bytes = reinterpret_cast<const stbi_uc*>(contents.data());
  const auto length = static_cast<int>(contents.size());
  int height = 0;
  int width = 0;
  int stored_channels = 0;
  // stb's own reason is no help: it may come from trying the file as another format.
  constexpr std::string_view undecodable =
      "it is damaged, cut short, or a 12-bit, lossless or arithmetic-coded JPEG";
  const int readable = stbi_info_from_memory(bytes, length, &width, &height, &stored_channels);
  require(readable != 0, "{}", undecodable);
  // The densest of either format is a PNG with one bit a pixel.
  require(int64_t{height} * width <= length * best_deflate_ratio * 8,
          "it claims {}x{} pixels, more than its {} bytes can hold", height, width, length);
  expect_usable({height, width});
  const std::unique_ptr<uint16_t, void (*)(void*)> samples(
      stbi_load_16_from_memory(bytes, length, &width, &height, &stored_channels, channels),
      stbi_image_free);
  require(samples != nullptr, "{}", undecodable);
  const int64_t count = int64_t{height} * width * channels;
  return {{height, width}, channels, {samples.get(), samples.get() + count}};
}

}  // namespace

Picture read_picture(const std::filesystem::path& path, int channels) {
  const std::string contents = read_contents(path, largest_file);
  try {
    const Orientation orientation = orientation_of(contents);
    return upright(decode(contents, channels), orientation);
  } catch (const Error& error) {
    fail(error.code(), "cannot read {}: {}", path.string(), error.what());
  }
}

// stb has a resizer, but its bilinear filter fails an assertion at scales near 3/4.
Picture resized(const Picture& picture, Size size) {
  if (size == picture.size) return picture;
  expect_usable(size);
  const auto [height, width] = picture.size;
  const int channels = picture.channels;
  // The order with the smaller picture in between, which is then within the limit too.
  if (height * size.width <= size.height * width) {
    const Samples between = resampled(picture.samples, width, size.width, channels);
    return {size, channels, resampled(between, height, size.height, size.width * channels)};
  }
  const Samples between = resampled(picture.samples, height, size.height, width * channels);
  return {size, channels, resampled(between, width, size.width, channels)};
}

Picture centre_of(const Picture& picture, Size size) {
  require(size.height <= picture.size.height && size.width <= picture.size.width,
          "cannot crop {}x{} from a picture of {}x{}", size.height, size.width, picture.size.height,
          picture.size.width);
  // Halves round to even, as in torchvision, which most classifiers were evaluated with.
  const int64_t top = std::lrint(static_cast<double>(picture.size.height - size.height) / 2);
  const int64_t left = std::lrint(static_cast<double>(picture.size.width - size.width) / 2);
  return rearranged(picture, size,
                    [&](int64_t y, int64_t x) { return std::pair(top + y, left + x); });
}

}  // namespace tercel::cli
