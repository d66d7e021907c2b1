#pragma once

// Each file of operators ends in its rows of the table. One row serves all versions of an operator.

#include "formats/operator_table.h"

namespace tercel::openvino {

/// Null if Tercel lacks it. Files differ in how they capitalize a name.
const Operator* find_operator(std::string_view name);

Family activation_operators();
Family arithmetic_operators();
Family control_operators();
Family convolution_operators();
Family detection_operators();
Family embedding_operators();
Family image_operators();
Family indexing_operators();
Family normalization_operators();
Family pool_operators();
Family prior_operators();
Family product_operators();
Family proposal_operators();
Family quantization_operators();
Family rearrangement_operators();
Family recurrent_operators();
Family reduction_operators();
Family shape_operators();
Family signal_operators();
Family source_operators();

}  // namespace tercel::openvino
