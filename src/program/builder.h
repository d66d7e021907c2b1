#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "program/program.h"

namespace tercel {

/// Collects what an importer finds, and makes a checked `Program` of it. Throws `invalid_model`.
class ProgramBuilder {
 public:
  explicit ProgramBuilder(std::string format);

  /// A value that is still to be defined. The name is for messages, and must outlive the builder.
  Slot new_slot(std::string_view name = {});

  void add_constant(Slot slot, Tensor value);
  /// Lets users train a constant, by the name of its slot.
  void add_weight(Slot slot);
  /// Takes that back, for a statistic that descent would ruin.
  void freeze(Slot slot) { definitions_[slot].is_frozen = true; }
  /// An input of the program is optional if a constant was added to its slot before.
  void add_input(Slot slot, ValueInfo info);
  /// Steps may come in any order.
  void add_step(Step step);
  void add_output(Slot slot, ValueInfo info);

  /// What is added between these two makes a branch or a body, which can read the values around it.
  void begin_region();
  Body end_region();

  Program finish() &&;

 private:
  enum class Origin : uint8_t { none, constant, input, step };

  struct Definition {
    std::string_view name;
    Origin origin = Origin::none;
    size_t depth = 0;  ///< Of its region.
    int step = -1;
    bool is_frozen = false;
    /// The latest region whose later steps or outputs were found to need it.
    int needed_in = 0;
  };

  void define(Slot slot, Origin origin);
  bool is_defined_here(Slot slot) const;
  Region take_region();
  void put_in_order(std::vector<Step>& steps) const;
  void find_lifetimes(Region& region);
  void expect_all_defined() const;

  Program program_;
  std::vector<Slot> optional_inputs_;
  std::vector<Definition> definitions_;
  std::vector<Region> open_regions_;  // the program's body first
  std::unordered_set<std::string_view> weight_names_;
  int regions_taken_ = 0;
};

}  // namespace tercel
