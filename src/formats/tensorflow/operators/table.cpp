#include "formats/tensorflow/operators/table.h"

#include "formats/tensorflow/import.h"
#include "formats/tensorflow/operators/families.h"

namespace tercel::tensorflow {
namespace {

const OperatorTable& table() {
  static const OperatorTable rows({
      {"Activations", activation_operators()},
      {"Arithmetic and logic", arithmetic_operators()},
      {"Complex numbers and signals", signal_operators()},
      {"Control flow", control_operators()},
      {"Detection", detection_operators()},
      {"Images", image_operators()},
      {"Indexing", indexing_operators()},
      {"Lists", list_operators()},
      {"Products and normalization", layer_operators()},
      {"Quantization", quantization_operators()},
      {"Rearrangement", rearrangement_operators()},
      {"Reductions", reduction_operators()},
      {"Shapes", shape_operators()},
      {"Sources", source_operators()},
      {"Text and tables", text_operators()},
      {"Windows", window_operators()},
  });
  return rows;
}

}  // namespace

const Operator* find_operator(std::string_view type) { return table().find(type); }

std::vector<OperatorInfo> operators() {
  std::vector<OperatorInfo> all = table().list();
  // These stand for idioms, and are in no file.
  std::erase_if(all, [](const OperatorInfo& row) { return row.name.starts_with('_'); });
  return all;
}

}  // namespace tercel::tensorflow
