#include "cli/picture_input.h"

#include <algorithm>
#include <cmath>

#include "cli/extents.h"
#include "cli/files/picture.h"
#include "cli/text.h"
#include "core/elements.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

constexpr int64_t rgb = 3;

/// Grey, RGB or RGBA.
bool is_channel_count(int64_t extent) { return extent == 1 || extent == rgb || extent == 4; }

/// The extent of the axis that `layout` calls `letter`, if there is one and the model fixes it.
std::optional<int64_t> declared_extent(const ValueInfo& input, std::string_view layout,
                                       char letter) {
  const size_t axis = layout.find(letter);
  if (!input.shape || axis == std::string_view::npos) return std::nullopt;
  return input.shape->at(axis).extent;
}

std::string_view choose_layout(const ValueInfo& input, std::string_view given) {
  const auto has_rank_of = [&](std::string_view layout) {
    return !input.shape || input.shape->size() == layout.size();
  };
  if (!given.empty()) {
    require(has_rank_of(given), "--layout {} has {} axes, but input \"{}\" is {}", given,
            given.size(), input.name, shape_label(input));
    return given;
  }
  std::vector<std::string_view> fitting;
  for (const std::string_view layout : {"nchw", "nhwc", "chw", "hwc"}) {
    if (has_rank_of(layout) && is_channel_count(declared_extent(input, layout, 'c').value_or(0))) {
      fitting.push_back(layout);
    }
  }
  require(fitting.size() == 1,
          "cannot tell which axis of input \"{}\", {}, holds a picture's channels; "
          "say so with --layout, such as nchw or nhwc",
          input.name, shape_label(input));
  return fitting.front();
}

int channel_count(const ValueInfo& input, std::string_view layout) {
  if (layout.find('c') == std::string_view::npos) return 1;
  const int64_t channels = declared_extent(input, layout, 'c').value_or(rgb);
  require(is_channel_count(channels), "a picture has 1, 3 or 4 channels, but as {} \"{}\" has {}",
          layout, input.name, channels);
  return static_cast<int>(channels);
}

/// One side, or a height and a width.
Shape parse_sides(std::string_view flag, std::string_view text) {
  const Shape sides = parse_extents(flag, text);
  const auto usable = [](int64_t side) { return side > 0 && side <= most_pixels; };
  require(!sides.empty() && sides.size() <= 2 && std::ranges::all_of(sides, usable),
          "{} takes a side or HEIGHTxWIDTH in pixels, but got \"{}\"", flag, text);
  return sides;
}

Picture fit(Picture picture, const ValueInfo& input, std::string_view layout,
            const PictureFlags& flags) {
  const auto declared_size = [&] {
    return Size{declared_extent(input, layout, 'h').value_or(picture.size.height),
                declared_extent(input, layout, 'w').value_or(picture.size.width)};
  };
  if (flags.resize) {
    const Shape sides = parse_sides("--resize", *flags.resize);
    const auto [height, width] = picture.size;
    const int64_t shorter = std::min(height, width);
    const bool keeps_aspect = sides.size() == 1;
    picture = resized(picture, keeps_aspect
                                   ? Size{height * sides[0] / shorter, width * sides[0] / shorter}
                                   : Size{sides[0], sides[1]});
    if (keeps_aspect && !flags.crop) return centre_of(picture, declared_size());
  }
  if (flags.crop) {
    const Shape sides = parse_sides("--crop", *flags.crop);
    picture = centre_of(picture, {sides[0], sides.back()});
  }
  return flags.resize ? picture : resized(picture, declared_size());
}

std::vector<double> per_channel(std::string_view flag, const std::vector<double>& given,
                                int channels, double otherwise) {
  if (std::ssize(given) == channels) return given;
  require(given.size() <= 1, "{} has {} values, but the input has {}", flag, given.size(),
          counted(channels, "channel"));
  std::vector<double> repeated(channels, given.empty() ? otherwise : given.front());
  return repeated;
}

/// Throws rather than let a value wrap or saturate.
template <class T>
T element_for(double value, const ValueInfo& input) {
  if constexpr (!AnyFloat<T>) value = std::nearbyint(value);
  const T element = convert<T>(value);
  const auto kept = convert<double>(element);
  require(AnyFloat<T> ? std::isfinite(kept) : kept == value,
          "a pixel comes to {}, which does not fit input \"{}\" of type {}; "
          "check --scale, --mean and --std",
          value, input.name, input.dtype);
  return element;
}

Array to_array(const Picture& picture, const ValueInfo& input, std::string_view layout,
               const PictureFlags& flags) {
  const int channels = picture.channels;
  const int64_t pixels = picture.size.height * picture.size.width;
  const double scale = flags.scale.value_or(is_float(input.dtype) ? 1.0 / 255 : 1.0);
  const std::vector<double> mean = per_channel("--mean", flags.mean, channels, 0);
  const std::vector<double> deviation = per_channel("--std", flags.deviation, channels, 1);

  const Shape nchw = {1, channels, picture.size.height, picture.size.width};
  Shape shape;
  for (const char letter : layout) {
    shape.push_back(nchw[static_cast<int>(std::string_view("nchw").find(letter))]);
  }
  const bool channels_last = layout.back() == 'c';

  Array array = Array::uninitialized(input.dtype, shape);
  visit_dtype(input.dtype, [&]<class T>() {
    const std::span<T> elements = array.values<T>();
    for (int channel = 0; channel < channels; ++channel) {
      const int source = flags.bgr && channels >= rgb && channel < rgb ? 2 - channel : channel;
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        const double level = picture.samples[pixel * channels + source] / samples_per_level;
        elements[channels_last ? pixel * channels + channel : channel * pixels + pixel] =
            element_for<T>((level * scale - mean[channel]) / deviation[channel], input);
      }
    }
  });
  return array;
}

}  // namespace

Array picture_input(const std::string& path, const ValueInfo& input, const PictureFlags& flags) {
  const std::string_view layout = choose_layout(input, flags.layout);
  Picture picture = read_picture(path, channel_count(input, layout));
  return to_array(fit(std::move(picture), input, layout, flags), input, layout, flags);
}

}  // namespace tercel::cli
