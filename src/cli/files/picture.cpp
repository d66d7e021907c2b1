#include "cli/files/picture.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "cli/files/contents.h"
#include "cli/files/picture_metadata.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

constexpr int64_t largest_file = 2'000'000'000;  // stb takes the length as an int

void expect_usable(Size size) {
  require(size.height > 0 && size.width > 0 && size.height <= most_pixels / size.width,
          "a picture must have 1 to {} pixels, not {}x{}", most_pixels, size.height, size.width);
}

/// A picture of `size`, whose pixel (y, x) is the one at `source(y, x)` in `picture`.
template <class Source>
Picture rearranged(const Picture& picture, Size size, Source source) {
  const int channels = picture.channels;
  Picture result{size, channels, std::vector<uint16_t>(size.height * size.width * channels)};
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

Picture decode(std::string_view contents, int channels) {
  const auto* bytes = reinterpret_cast<const stbi_uc*>(contents.data());
  const auto length = static_cast<int>(contents.size());
  int height = 0;
  int width = 0;
  int stored_channels = 0;
  // Where there is no size to be had, loading fails too, and with the better reason.
  if (stbi_info_from_memory(bytes, length, &width, &height, &stored_channels) != 0) {
    // The densest of either format is a PNG with one bit a pixel.
    require(int64_t{height} * width <= length * best_deflate_ratio * 8,
            "it claims {}x{} pixels, more than its {} bytes can hold", height, width, length);
    expect_usable({height, width});
  }
  const std::unique_ptr<uint16_t, void (*)(void*)> samples(
      stbi_load_16_from_memory(bytes, length, &width, &height, &stored_channels, channels),
      stbi_image_free);
  if (!samples) {
    const char* reason = stbi_failure_reason();
    fail(ErrorCode::bad_input, "it is damaged, cut short or of a rare kind ({})",
         reason != nullptr ? reason : "no reason given");
  }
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

Picture resized(const Picture& picture, Size size) {
  if (size == picture.size) return picture;
  expect_usable(size);
  const int channels = picture.channels;
  Picture result{size, channels, std::vector<uint16_t>(size.height * size.width * channels)};
  const int done = stbir_resize_uint16_generic(
      picture.samples.data(), static_cast<int>(picture.size.width),
      static_cast<int>(picture.size.height), 0, result.samples.data(), static_cast<int>(size.width),
      static_cast<int>(size.height), 0, channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
      STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  if (done == 0) {
    fail(ErrorCode::out_of_memory, "cannot resize a picture to {}x{}", size.height, size.width);
  }
  return result;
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
