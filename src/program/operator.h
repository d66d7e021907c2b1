#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "program/call.h"

namespace tercel {

/// A row of a format's operator table: a name, and a function over lazy tensors.
struct Operator {
  using OneResult = Tensor (*)(const Call&);
  /// May give more results than the step wants, and no tensor for one that it does not want.
  using ManyResults = std::vector<Tensor> (*)(const Call&);
  /// For results that need not be tensors.
  using AnyResults = LazyValues (*)(const Call&);

  std::string_view name;
  std::variant<OneResult, ManyResults, AnyResults> function;
};

}  // namespace tercel
