#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "program/program.h"

namespace tercel {

/// Collects what an importer finds, and makes a checked `Program` of it. Throws `invalid_model`.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(std::string format) { program_.format = std::move(format); }

  /// The value of this name, which may be defined later. The name must outlive the builder.
  Slot slot_named(std::string_view name);
  Slot unnamed_slot();

  void add_constant(Slot slot, Tensor value);
  /// The input is optional if a constant was added to its slot before.
  void add_input(Slot slot, ValueInfo info);
  /// Steps may come in any order.
  void add_step(Step step);
  void add_output(Slot slot, ValueInfo info);

  Program finish() &&;

 private:
  enum class Origin : uint8_t { none, constant, input, step };

  struct Definition {
    std::string_view name;
    Origin origin = Origin::none;
    int step = -1;
  };

  void define(Slot slot, Origin origin);
  void expect_all_defined() const;
  std::vector<Step> take_steps_in_order();

  Program program_;
  std::vector<Slot> optional_inputs_;
  std::vector<Definition> definitions_;
  std::unordered_map<std::string_view, Slot> slots_by_name_;
};

}  // namespace tercel
