#include "tercel/compile.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "graph/labels.h"
#include "graph/tracking.h"
#include "tensor/backends.h"
#include "tensor/pending.h"
#include "tensor/trace.h"
#include "tensor/walk.h"
#include "tercel/modes.h"

namespace tercel {
namespace {

Fingerprint signature_of(std::span<const Tensor> arguments, const Modes& modes) {
  Fingerprinter signature;
  signature.add(planning_key(modes));
  for (const Tensor& x : arguments) {
    signature.add(static_cast<bool>(x));
    if (x) signature.add(x.dtype()).add(x.shape()).add(life_of(x).device);
  }
  return signature.finish();
}

/// Throws unless all between `element` and `result` is elementwise.
void require_elementwise(const Tensor& element, const Tensor& result) {
  const auto is_later = [](const Tensor& x, uint64_t born) { return life_of(x).born > born; };
  const Walk walk({&result, 1}, is_later, life_of(element).born);
  std::vector<bool> varies(walk.size());
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    const bool is_step =
        std::ranges::any_of(walk.operands(position), [&](int operand) { return varies[operand]; });
    varies[position] = is_step || &x.node() == &element.node();
    if (!is_step) continue;
    require((is_elementwise(x) || is<kind::Reshape>(x)) && x.shape() == element.shape(),
            "apply takes a function of one element, but this has a {} that gives {}",
            operation_name(x), x.shape());
  }
}

}  // namespace

struct Compiled::State {
  TensorFunction function;
  std::unordered_multimap<Fingerprint, std::unique_ptr<const Trace>> traces;  // under the GraphLock
  std::atomic<int64_t> trace_count = 0;

  const Trace& trace_for(std::span<const Tensor> arguments, const Modes& modes) {
    const Fingerprint signature = signature_of(arguments, modes);
    {
      const GraphLock lock;
      for (auto [found, end] = traces.equal_range(signature); found != end; ++found) {
        if (found->second->holds()) return *found->second;
      }
    }
    ++trace_count;
    auto trace = std::make_unique<const Trace>(function, arguments);
    const GraphLock lock;
    return *traces.emplace(signature, std::move(trace))->second;
  }
};

Compiled::Compiled(TensorFunction function) : state_(std::make_shared<State>()) {
  require(static_cast<bool>(function), "compile needs a function");
  state_->function = std::move(function);
}

std::vector<Tensor> Compiled::operator()(std::span<const Tensor> arguments) const {
  std::vector<Tensor> results;
  (*this)(arguments, results);
  return results;
}

void Compiled::operator()(std::span<const Tensor> arguments, std::vector<Tensor>& results) const {
  if (is_tracing()) {
    ++state_->trace_count;
    results = state_->function(arguments);
    return;
  }
  const Modes now = modes();
  const Trace& trace = state_->trace_for(arguments, now);
  const auto is_unbound = [](const Tensor& x) { return x && life_of(x).unbound; };
  if (now.record || Deferral::is_active() || std::ranges::any_of(arguments, is_unbound)) {
    trace.rebuild(arguments, results);
  } else {
    trace.replay(arguments, results);
  }
}

int64_t Compiled::trace_count() const { return state_->trace_count; }

Tensor apply(const Tensor& x, const std::function<Tensor(const Tensor&)>& function) {
  Tensor result;
  {
    const Deferral deferral;
    const Tensor element = alias(x);
    result = function(element);
    require_elementwise(element, result);
    result = broadcast_to(result, x.shape());
  }
  return when_due(std::move(result));
}

}  // namespace tercel
