#include "program/host_values.h"

#include <algorithm>

#include "program/walk.h"
#include "reference/reference.h"

namespace tercel {
namespace {

// The longest list that steers an operator is a padding, with two entries an axis.
bool is_small(const Tensor& x) { return x.size() <= int64_t{2} * max_rank; }

bool suits_host(const Tensor& x) {
  if (is_constant(x)) return true;
  if (x.dtype() == DType::string) return false;
  const auto* input = as<kind::Input>(x);
  if (input != nullptr && !input->value.has_value()) return false;
  return is_small(x) && std::ranges::all_of(inputs_of(x), is_small);
}

}  // namespace

std::optional<Array> HostValues::find(const Tensor& x) {
  if (const auto* literal = as<kind::Constant>(x)) return literal->weight->load();
  bool possible = true;
  const auto done = [&](const Tensor& node) {
    possible = possible && suits_host(node);
    return !possible || is<kind::Constant>(node) || known_.contains(identity_of(node));
  };
  finish_operands_first(x, done, [&](const Tensor& node) {
    if (possible) known_.emplace(identity_of(node), compute(node));
  });
  if (!possible) return std::nullopt;
  return known_.at(identity_of(x));
}

Array HostValues::compute(const Tensor& x) {
  if (const auto* input = as<kind::Input>(x)) return input->value.on_host();
  operands_.clear();
  for (const Tensor& operand : inputs_of(x)) {
    const auto* literal = as<kind::Constant>(operand);
    operands_.push_back(literal != nullptr ? literal->weight->load()
                                           : known_.at(identity_of(operand)));
  }
  if (is<kind::Reshape>(x)) return operands_[0].reshaped(x.shape());
  Array result = Array::uninitialized(x.dtype(), x.shape());
  reference::compute(x, operands_, result);
  return result;
}

}  // namespace tercel
