#pragma once

#include <string>
#include <string_view>

#include "graph/node.h"

namespace tercel {

std::string_view name_of(UnaryFunction function);
std::string_view name_of(BinaryFunction function);
std::string_view name_of(ReduceFunction function);

/// What a node does, in a word: "conv", "add", "relu".
std::string_view operation_name(const Tensor& x);

/// Such as "float32[2, 3]".
std::string type_label(const Tensor& x);

/// The floating-point operations of the plain algorithm, with a multiply-add as two.
int64_t flop_count(const Tensor& x);

}  // namespace tercel
