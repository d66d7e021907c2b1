#pragma once

#include <array>
#include <limits>
#include <memory>

#include "graph/node.h"

namespace tercel {

/// The tensors that a computed one came from, as far as they are still alive. It keeps none alive.
/// It knows the newest exactly, and of the others only when they were born, so it may err toward
/// holding a tensor. All of it needs the `GraphLock`.
class Ancestry {
 public:
  /// Null is the empty set.
  using Shared = std::shared_ptr<const Ancestry>;

  static std::shared_ptr<Ancestry> make();

  /// These give an operand back where it will do.
  static Shared merged(const Shared& a, const Shared& b);
  static Shared with(const Shared& set, const Tensor& x);

  void add(const Tensor& x);
  void add(const Shared& others);

  bool may_hold(const Tensor& x) const;

 private:
  static constexpr int capacity = 16;

  struct Member {
    uint64_t born = 0;
    std::weak_ptr<const Node> node;
  };

  bool lists(uint64_t born) const;
  bool covers(const Ancestry& other) const;
  void insert(const Member& member);
  void blur(uint64_t first, uint64_t last);

  std::array<Member, capacity> members_;
  int count_ = 0;
  uint64_t newest_ = 0;
  uint64_t first_blurred_ = std::numeric_limits<uint64_t>::max();
  uint64_t last_blurred_ = 0;
};

}  // namespace tercel
