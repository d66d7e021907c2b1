#pragma once

#include <functional>

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

/// One way through a branch or a loop: its steps, and its writes, which are undone.
struct Path {
  Block block;
  Journal journal;

  /// Runs `work` at the end of the path, and adds to it.
  void extend(Machine& machine, const std::function<void()>& work);
};

/// Finds what the objects at the ends of two paths have in common. That stays known, and each
/// difference becomes a new symbol.
class Join {
 public:
  Join(Machine& machine, Path& first, Path& second) : machine_(machine), paths_{&first, &second} {}

  Object objects(const Object& a, const Object& b, int depth = 0);
  /// What a cell holds after either path.
  Object contents(Cell* cell);

  /// For each new symbol, what it stands for on either path, and its own slot.
  std::array<std::vector<Slot>, 2> sources;
  std::vector<Slot> results;
  /// Equal for two joins that made the same kinds of symbol in the same places.
  std::vector<int> trail;

 private:
  Object cells(const std::array<Object, 2>& pair, int depth);
  std::optional<Object> aggregates(const std::array<Object, 2>& pair, int depth);
  Object symbol(const std::array<Object, 2>& pair);

  Machine& machine_;
  std::array<Path*, 2> paths_;
};

}  // namespace tercel::pytorch
