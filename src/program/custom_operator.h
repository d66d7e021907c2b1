#pragma once

#include "program/program.h"

namespace tercel {

/// Makes a user's function the operator of a step that has its attributes.
void implement_with(Step& step, const CustomOperator& function);

}  // namespace tercel
