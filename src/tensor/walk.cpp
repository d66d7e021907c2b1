#include "tensor/walk.h"

#include "core/fail.h"
#include "graph/numbers.h"

namespace tercel {
namespace {

std::mutex graph_mutex;

}  // namespace

GraphLock::GraphLock() : lock_(graph_mutex) {}

const Array* known_elements(const Tensor& x) {
  const Tensor& computed = life_of(x).computed;
  const auto* leaf = as<kind::Input>(computed ? computed : x);
  return leaf != nullptr && leaf->value.has_value() ? &leaf->value : nullptr;
}

Walk::Walk(std::span<const Tensor> roots, Follows follows, uint64_t limit)
    : root_count_(roots.size()) {
  for (const Tensor& root : roots) require(static_cast<bool>(root), "a tensor is missing");
  struct Visit {
    const Tensor* tensor;
    int operand_count;
    int next_operand;
  };
  std::vector<Visit> path;
  path.reserve(32);
  entries_.reserve(32);
  operands_.reserve(64);
  const auto visit = [&](const Tensor& x) {
    if (has_met(x)) return;
    if (inputs_of(x).empty() || !follows(x, limit)) {
      append(x, 0);
    } else {
      path.push_back({&x, static_cast<int>(inputs_of(x).size()), 0});
    }
  };

  const GraphLock lock;
  for (const Tensor& root : roots) {
    for (visit(root); !path.empty();) {
      if (Visit& top = path.back(); top.next_operand < top.operand_count) {
        const Tensor& operand = input_of(*top.tensor, top.next_operand++);
        if (!is_shared_number(operand)) visit(operand);
      } else {
        append(*top.tensor, top.operand_count);
        path.pop_back();
      }
    }
  }
  for (const Tensor& root : roots) operands_.push_back(life_of(root).position);
  for (Entry& entry : entries_) {
    entry.held = Node::pointer_of(*entry.tensor).use_count() > entry.uses &&
                 !is_shared_number(*entry.tensor);
    ++life_of(*entry.tensor).walks;
  }
}

Walk::~Walk() {
  const GraphLock lock;
  for (const Entry& entry : entries_) --life_of(*entry.tensor).walks;
}

// Constants are left to plans, which fold them.
bool Walk::is_pending(const Tensor& x, uint64_t /*limit*/) {
  return is_constant(x) || !life_of(x).computed;
}

// A position from another walk leads to another node, or to none, so marks need no clearing.
bool Walk::has_met(const Tensor& x) const {
  const int position = life_of(x).position;
  return position < size() && &tensor(position).node() == &x.node();
}

void Walk::append(const Tensor& x, int operand_count) {
  const auto first_operand = static_cast<int>(operands_.size());
  for (const Tensor& operand : std::span(inputs_of(x)).first(operand_count)) {
    // Each use has an entry, so that the walk is the same whichever numbers happen to be shared.
    if (is_shared_number(operand)) append(operand, 0);
    operands_.push_back(life_of(operand).position);
    ++entries_[operands_.back()].uses;
  }
  life_of(x).position = size();
  entries_.push_back({&x, known_elements(x), first_operand, operand_count});
}

}  // namespace tercel
