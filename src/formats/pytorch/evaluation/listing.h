#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "program/builder.h"

namespace tercel::pytorch {

struct Line;

/// A region that can still change.
struct Block {
  std::vector<Slot> inputs;
  std::vector<Line> lines;
  std::vector<Slot> outputs;
  /// The results of the steps that must run although nothing reads them.
  std::vector<Slot> checks;
};

/// A step, with the branches or the body that it runs.
struct Line {
  Step step;
  std::vector<Block> blocks;
};

/// A program in the making. Unlike `ProgramBuilder`, it lets blocks be tried, dropped and added to
/// in any order, and it leaves out whatever no output needs.
class Listing {
 public:
  Slot new_slot();
  Slot add_constant(Tensor value);
  /// No tensor unless the slot is a constant.
  const Tensor& constant_in(Slot slot) const { return slots_[slot].constant; }
  /// Makes a constant one of the model's weights, if it is fit to train.
  void name_weight(Slot slot, std::string name);
  /// An input is optional if its slot is a constant.
  void add_input(Slot slot, ValueInfo info) { inputs_.emplace_back(slot, std::move(info)); }
  void add_output(Slot slot, ValueInfo info);

  /// A constant that the model changes to `next`. If an output depends on it, sessions carry it.
  void add_state(std::string name, Slot initial, Slot next);

  /// Where steps go.
  Block& block() { return *open_; }
  /// Gives the block that was open before.
  Block* open(Block* block) { return std::exchange(open_, block); }

  Program finish(std::string format) &&;

 private:
  struct Definition {
    Tensor constant;
    std::string weight_name;
    bool is_needed = false;
  };

  struct State {
    std::string name;
    Slot initial;
    Slot next;
  };

  /// Gives the input of each output that it adds.
  std::map<std::string, std::string> declare_states();
  void prune(Block& block);
  static void prune_branches(Line& line);
  static void emit(Block& block, ProgramBuilder& builder);

  std::deque<Definition> slots_;
  std::vector<std::pair<Slot, ValueInfo>> inputs_;
  std::vector<ValueInfo> outputs_;
  std::vector<State> states_;
  Block body_;
  Block* open_ = &body_;
};

}  // namespace tercel::pytorch
