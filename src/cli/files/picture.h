#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace tercel::cli {

/// Above a 200-megapixel photograph, and low enough for stb's 32-bit sizes.
inline constexpr int64_t most_pixels = 250'000'000;

/// 65535 / 255: what one step of an 8-bit picture is worth in a sample.
inline constexpr double samples_per_level = 257;

struct Size {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Size&) const = default;
};

/// Rows of pixels, each of `channels` 16-bit samples: grey, RGB or RGBA.
struct Picture {
  Size size;
  int channels = 0;
  std::vector<uint16_t> samples;
};

/// Reads a PNG or JPEG file, turned upright if it has an EXIF orientation.
Picture read_picture(const std::filesystem::path& path, int channels);

/// Bilinear with antialiasing, as Pillow and torchvision prepare the pictures that models learn on.
Picture resized(const Picture& picture, Size size);

Picture centre_of(const Picture& picture, Size size);

}  // namespace tercel::cli
