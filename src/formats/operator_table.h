#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "program/operator.h"

namespace tercel {

struct OperatorInfo;

/// The rows that a file of operators ends in.
using Family = std::vector<Operator>;

struct TitledFamily {
  std::string_view title;
  Family rows;
};

/// The operators of a format, or of one of its domains.
class OperatorTable {
 public:
  explicit OperatorTable(std::vector<TitledFamily> families);

  /// Null if there is none of that name.
  const Operator* find(std::string_view name) const;
  std::vector<OperatorInfo> list(std::string_view domain = {}) const;

 private:
  std::vector<TitledFamily> families_;
  std::unordered_map<std::string_view, Operator> rows_;
};

/// The operator that applies `function` to its one operand.
template <Tensor (*function)(const Tensor&)>
Tensor unary(const Call& call) {
  return function(call.input(0));
}

}  // namespace tercel
