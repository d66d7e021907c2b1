#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "core/fork_delay.h"
#include "graph/node.h"

namespace tercel {

/// Guards what can change in a node: its kind, its operands and the end of its `Life`. It is held
/// only briefly, and never while a user's code could run, which includes freeing a tensor.
class GraphLock {
 public:
  GraphLock();

 private:
  ForkSafeLock lock_;
};

/// The elements of `x`, if it has them. They never change. Needs the `GraphLock`.
const Array* known_elements(const Tensor& x);

/// The nodes behind some tensors, each after its operands. Unlike a `Graph`, it tells nodes apart
/// by identity and not by value. While it exists, none of its nodes drops its operands.
class Walk {
 public:
  struct Entry {
    const Tensor* tensor;
    const Array* elements;  ///< If it had them.
    int first_operand = 0;
    int operand_count = 0;  ///< 0 where the walk stopped.
    int uses = 0;           ///< As an operand inside the walk.
    bool held = false;      ///< Whether anything else refers to it.
  };

  /// Whether to go on to the operands of a node. `limit` is the caller's to interpret.
  using Follows = bool (*)(const Tensor& x, uint64_t limit);

  /// The roots must outlive the walk. By default it stops at what has been computed.
  explicit Walk(std::span<const Tensor> roots, Follows follows = is_pending, uint64_t limit = 0);
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;
  ~Walk();

  int size() const { return static_cast<int>(entries_.size()); }
  const Entry& operator[](int position) const { return entries_[position]; }
  const Tensor& tensor(int position) const { return *entries_[position].tensor; }

  std::span<const int> operands(int position) const {
    const Entry& entry = entries_[position];
    return {operands_.data() + entry.first_operand, static_cast<size_t>(entry.operand_count)};
  }
  std::span<const int> roots() const { return std::span(operands_).last(root_count_); }

  /// Whether a plan would take its elements from outside.
  bool is_input(int position) const {
    return entries_[position].operand_count == 0 && !is_constant(tensor(position));
  }

 private:
  static bool is_pending(const Tensor& x, uint64_t limit);
  bool has_met(const Tensor& x) const;
  void append(const Tensor& x, int operand_count);

  std::vector<Entry> entries_;
  std::vector<int> operands_;  // of each entry, and then the roots
  size_t root_count_;
};

}  // namespace tercel
