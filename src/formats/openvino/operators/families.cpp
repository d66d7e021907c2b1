#include "formats/openvino/operators/families.h"

#include "formats/openvino/import.h"
#include "formats/openvino/text.h"

namespace tercel::openvino {
namespace {

const OperatorTable& table() {
  static const OperatorTable all({
      {"Activations", activation_operators()},
      {"Arithmetic and logic", arithmetic_operators()},
      {"Control flow and state", control_operators()},
      {"Convolutions", convolution_operators()},
      {"Detection", detection_operators()},
      {"Embeddings", embedding_operators()},
      {"Images", image_operators()},
      {"Indexing", indexing_operators()},
      {"Normalization", normalization_operators()},
      {"Pools", pool_operators()},
      {"Prior boxes", prior_operators()},
      {"Products", product_operators()},
      {"Region proposals", proposal_operators()},
      {"Quantization", quantization_operators()},
      {"Rearrangement", rearrangement_operators()},
      {"Recurrent", recurrent_operators()},
      {"Reductions", reduction_operators()},
      {"Shapes", shape_operators()},
      {"Signals", signal_operators()},
      {"Sources", source_operators()},
  });
  return all;
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const auto by_lowercase = [] {
    std::unordered_map<std::string, const Operator*> rows;
    for (const OperatorInfo& row : operators()) rows[lowercase(row.name)] = table().find(row.name);
    return rows;
  }();
  const auto found = by_lowercase.find(lowercase(name));
  return found != by_lowercase.end() ? found->second : nullptr;
}

std::vector<OperatorInfo> operators() { return table().list(); }

}  // namespace tercel::openvino
