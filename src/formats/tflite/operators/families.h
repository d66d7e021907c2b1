#pragma once

// Each file of operators ends in its rows of the table.

#include "formats/operator_table.h"

namespace tercel::tflite {

const OperatorTable& operator_table();

Family activation_operators();
Family arithmetic_operators();
Family control_operators();
Family detection_operators();
Family indexing_operators();
Family layer_operators();
Family recurrent_operators();
Family reduction_operators();
Family shape_operators();
Family window_operators();

}  // namespace tercel::tflite
