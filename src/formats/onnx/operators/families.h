#pragma once

// Each file of operators ends in its rows of the table.

#include <vector>

#include "formats/operator_table.h"

namespace tercel::onnx {

// The domains.
std::vector<TitledFamily> standard_families();
std::vector<TitledFamily> ml_families();
std::vector<TitledFamily> training_families();
std::vector<TitledFamily> microsoft_families();

Family activation_operators();
Family arithmetic_operators();
Family attention_operators();

Family control_operators();
Family indexing_operators();
Family loss_operators();
Family normalization_operators();
Family product_operators();

Family quantization_operators();
Family random_operators();
Family rearrangement_operators();
Family recurrent_operators();
Family reduction_operators();
Family region_operators();
Family resize_operators();

Family sequence_operators();
Family shape_operators();
Family signal_operators();
Family source_operators();
Family text_operators();
Family unpooling_operators();
Family window_operators();

}  // namespace tercel::onnx
