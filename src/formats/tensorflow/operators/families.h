#pragma once

#include "formats/operator_table.h"

namespace tercel::tensorflow {

Family activation_operators();
Family arithmetic_operators();
Family control_operators();
Family detection_operators();
Family image_operators();
Family indexing_operators();
Family layer_operators();
Family list_operators();
Family quantization_operators();
Family rearrangement_operators();
Family reduction_operators();
Family shape_operators();
Family signal_operators();
Family source_operators();
Family text_operators();
Family window_operators();

}  // namespace tercel::tensorflow
