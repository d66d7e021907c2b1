#pragma once

#include <map>
#include <utility>
#include <vector>

#include "formats/openvino/layers.h"
#include "program/builder.h"

namespace tercel::openvino {

/// A value of a graph, and the output port that it comes from.
struct Origin {
  Element layer;
  Element port;
  Slot slot = left_out;
  bool is_used = false;
};

/// The values that flow between the layers of one graph.
class Edges {
 public:
  Edges(Element net, ProgramBuilder& builder);

  /// What enters, and what leaves, by each of the layer's ports.
  std::vector<const Origin*> operands_of(Element layer) const;
  std::vector<Origin*> results_of(Element layer);

 private:
  using Port = std::pair<int64_t, int64_t>;  // the layer's id, and its own

  std::map<Port, Origin> outputs_;
  std::map<Port, const Origin*> inputs_;
};

}  // namespace tercel::openvino
