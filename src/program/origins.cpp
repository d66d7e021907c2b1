#include "program/origins.h"

#include <utility>

#include "graph/node.h"

namespace tercel {
namespace {

thread_local Origins* listener = nullptr;

}  // namespace

Origins::Origins() : outer_(std::exchange(listener, this)) {}

Origins::~Origins() { listener = outer_; }

void Origins::note(const Step& step, const LazyValue& result) {
  if (listener == nullptr) return;
  // A settled sequence has nothing new, and visiting it in each round of a loop would be quadratic.
  const auto* sequence = std::get_if<Sequence>(&result);
  if (sequence != nullptr && sequence->is_settled()) return;
  with_tensors(result, [&](const Tensor& x) {
    listener->claim(step, x);
    return x;
  });
}

void Origins::claim(const Step& step, const Tensor& result) {
  for (std::vector<const Tensor*> pending{&result}; !pending.empty();) {
    const Tensor& x = *pending.back();
    pending.pop_back();
    if (inputs_of(x).empty() || !steps_.try_emplace(identity_of(x), &step).second) continue;
    for (const Tensor& operand : inputs_of(x)) pending.push_back(&operand);
  }
}

const Step* Origins::of(const Tensor& x) const {
  const auto found = steps_.find(identity_of(x));
  return found != steps_.end() ? found->second : nullptr;
}

}  // namespace tercel
