#pragma once

#include <string>
#include <vector>

#include "formats/source.h"
#include "formats/tflite/table.h"
#include "program/program.h"

namespace tercel::tflite {

/// An input or an output of the model.
struct Port {
  std::string name;
  int64_t index;  ///< Among its subgraph's tensors.
  Table tensor;
};

struct EntryPoint {
  int64_t subgraph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// Reads the entry point's subgraph, and those that it calls.
Program read_subgraphs(const Table& model, const EntryPoint& entry_point, const Source& source,
                       const LoadOptions& options);

}  // namespace tercel::tflite
