#pragma once

// A parsed model, whatever its format was.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "program/operator.h"
#include "tercel/model.h"

namespace tercel {

/// The number of one of a program's values.
using Slot = int;

/// In place of an optional operand or result.
inline constexpr Slot left_out = -1;

/// One use of an operator.
struct Step {
  std::string name;
  std::string operation;  ///< The operator's name, as users know it.
  const Operator* implementation = nullptr;
  int version = 0;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<std::pair<std::string, Attribute>> attributes;

  /// The values around it that the regions among its attributes read.
  std::vector<Slot> captures;
  /// Whether an output of its region depends on it.
  bool live = false;
  /// The values that nothing needs once it has run.
  std::vector<Slot> last_uses;

  /// What its operator made of the attributes. See `Call::once`.
  struct Kept {
    std::mutex mutex;
    std::shared_ptr<const void> value;
  };
  std::shared_ptr<Kept> kept = std::make_shared<Kept>();
};

/// Steps in an order in which they can run, between the values that enter and those that leave.
struct Region {
  std::vector<Slot> inputs;
  std::vector<Step> steps;
  std::vector<Slot> outputs;

  // Of a region inside a step:
  std::vector<ValueInfo> declared_inputs;
  std::vector<ValueInfo> declared_outputs;
  /// The values from outside that it reads, but for constants.
  std::vector<Slot> captures;
  /// Its own values that are left when it has run.
  std::vector<Slot> leftovers;
};

/// Calls `visit` on each step of the region, and of those inside it.
void for_each_step(const Region& region, const std::function<void(const Step&)>& visit);

struct Program {
  std::string format;
  ModelMetadata metadata;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> optional_inputs;
  std::vector<ValueInfo> outputs;

  /// Takes `inputs` and then `optional_inputs`.
  Region body;
  /// One entry for each slot: its weight, its default as an optional input, or nothing.
  LazyValues constants;
  /// The constants that users may train, under names that differ.
  std::vector<std::pair<std::string, Slot>> weights;
  /// The file's own variables, which every session carries. As `SessionOptions::state`.
  std::map<std::string, std::string> state;

  /// The declaration of `body.inputs[position]`.
  const ValueInfo& input(size_t position) const {
    return position < inputs.size() ? inputs[position] : optional_inputs[position - inputs.size()];
  }
};

}  // namespace tercel
