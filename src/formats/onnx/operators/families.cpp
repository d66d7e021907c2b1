#include "formats/onnx/operators/families.h"

#include "formats/onnx/operators/microsoft/families.h"

namespace tercel::onnx {

std::vector<TitledFamily> standard_families() {
  return {
      {"Activations", activation_operators()},
      {"Arithmetic and logic", arithmetic_operators()},
      {"Attention", attention_operators()},
      {"Control flow", control_operators()},
      {"Indexing", indexing_operators()},
      {"Losses", loss_operators()},
      {"Normalization", normalization_operators()},
      {"Products", product_operators()},
      {"Quantization", quantization_operators()},
      {"Random numbers", random_operators()},
      {"Rearrangement", rearrangement_operators()},
      {"Recurrent", recurrent_operators()},
      {"Reductions", reduction_operators()},
      {"Regions and sampling", region_operators()},
      {"Resizing", resize_operators()},
      {"Sequences and optionals", sequence_operators()},
      {"Shapes", shape_operators()},
      {"Signals", signal_operators()},
      {"Sources", source_operators()},
      {"Text", text_operators()},
      {"Unpooling", unpooling_operators()},
      {"Windows", window_operators()},
      {"Added by ONNX Runtime", unofficial_operators()},
  };
}

}  // namespace tercel::onnx
