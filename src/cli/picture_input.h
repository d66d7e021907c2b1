#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tercel/model.h"

namespace tercel::cli {

struct PictureFlags {
  std::optional<std::string> resize;
  std::optional<std::string> crop;
  std::optional<double> scale;
  std::vector<double> mean;
  std::vector<double> deviation;
  bool bgr = false;
  std::string layout;  ///< A letter for each axis, such as "nchw". Empty if it was not given.

  bool operator==(const PictureFlags&) const = default;
};

/// Reads a PNG or JPEG file, and gives it the size, the channels, the range and the type of
/// `input`.
Array picture_input(const std::string& path, const ValueInfo& input, const PictureFlags& flags);

}  // namespace tercel::cli
