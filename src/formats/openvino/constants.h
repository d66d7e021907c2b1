#pragma once

#include <map>
#include <string>

#include "formats/openvino/layers.h"
#include "formats/source.h"

namespace tercel::openvino {

/// Reads Const layers from the .bin.
class Constants {
 public:
  Constants(Element net, Source& model);

  Tensor read(Element layer);

 private:
  std::string_view bytes_at(int64_t offset, int64_t size);
  Tensor decode(std::string_view type, const Shape& shape, int64_t offset, int64_t size);

  const Source& weights_;
  /// The writer stores equal constants once, and so do we.
  std::map<std::string, Tensor> known_;
  int64_t bytes_taken_ = 0;
};

}  // namespace tercel::openvino
