#pragma once

#include <map>
#include <vector>

#include "formats/openvino/layers.h"
#include "formats/openvino/wiring.h"

namespace tercel::openvino {

/// What a layer says about the Parameter and Result layers of one of its bodies.
class PortMap {
 public:
  PortMap(Element layer, const char* body, const char* map);

  Element body() const { return body_; }

  /// Of the Parameter with that id.
  Wiring::Feed feed_of(int64_t parameter) const;
  /// For each of the layer's results.
  std::vector<Wiring::Yield> yields() const;
  std::optional<size_t> condition() const;

 private:
  size_t output_at(Element entry, const char* attribute) const;

  Element body_;
  Element map_;
  // All by the id of a layer in the body.
  std::map<int64_t, size_t> outputs_;
  std::map<int64_t, Element> inputs_;
  std::map<int64_t, Element> back_edges_;
};

}  // namespace tercel::openvino
