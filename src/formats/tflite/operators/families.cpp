#include "formats/tflite/operators/families.h"

#include "formats/tflite/import.h"

namespace tercel::tflite {

const OperatorTable& operator_table() {
  static const OperatorTable table({
      {"Activations", activation_operators()},
      {"Arithmetic", arithmetic_operators()},
      {"Control flow", control_operators()},
      {"Detection", detection_operators()},
      {"Images", window_operators()},
      {"Indexing", indexing_operators()},
      {"Layers", layer_operators()},
      {"Recurrent layers", recurrent_operators()},
      {"Reductions", reduction_operators()},
      {"Shapes", shape_operators()},
      // These are followed while a model is read, and leave no step.
      {"Variables", {{"ASSIGN_VARIABLE"}, {"CALL_ONCE"}, {"READ_VARIABLE"}, {"VAR_HANDLE"}}},
  });
  return table;
}

std::vector<OperatorInfo> operators() { return operator_table().list(); }

}  // namespace tercel::tflite
