#pragma once

// Which ports of the main graph are a model's inputs and outputs.

#include <string_view>
#include <vector>

#include "formats/tensorflow/graph.h"
#include "tercel/model.h"

namespace tercel::tensorflow {

struct Terminal {
  Port port;
  ValueInfo info;
};

struct Interface {
  std::vector<Terminal> inputs;
  std::vector<Terminal> outputs;
  /// The nodes that give variables and tables their values.
  std::vector<int> initializers;

  /// The nodes that a run needs.
  std::vector<int> nodes(const Function& main) const;
};

/// Of a SavedModel's `MetaGraphDef`. Without a name, the signature is the default or the only one.
Interface interface_of_signature(const Message& meta_graph, const Function& main,
                                 std::string_view name);

/// Of a bare `GraphDef`: the `outputs` that are listed with commas, or else the nodes that nothing
/// reads, and the placeholders that those need.
Interface interface_of_graph(const Message& graph, const Function& main, std::string_view outputs);

}  // namespace tercel::tensorflow
