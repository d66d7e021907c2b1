#include "tensor/tracing.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/tracking.h"
#include "tensor/pending.h"
#include "tensor/walk.h"
#include "tercel/creation.h"
#include "tercel/evaluate.h"
#include "tercel/grad.h"

namespace tercel {
namespace {

thread_local Tracing* current_tracing = nullptr;

void require_lasting(const Tensor& value) {
  require(!life_of(value).unbound,
          "a variable cannot hold a tensor that depends on a placeholder or comes from a trace; "
          "make it outside the compiled function");
}

}  // namespace

Tracing::Tracing() { current_tracing = this; }
Tracing::~Tracing() { current_tracing = nullptr; }
Tracing* Tracing::current() { return current_tracing; }
bool is_tracing() { return current_tracing != nullptr; }

Tracing::Use& Tracing::use_of(const Variable& variable) {
  const auto [entry, is_new] = use_indices_.try_emplace(variable.value_.get(), uses_.size());
  if (is_new) uses_.push_back({variable});
  return uses_[entry->second];
}

Tensor Tracing::read(const Variable& variable) {
  Use& use = use_of(variable);
  const Tensor& now = *variable.value_;
  if (!use.last) use.last = use.first = make_leaf(now.dtype(), now.shape(), life_of(now).device);
  return use.last;
}

void Tracing::write(const Variable& variable, const Tensor& value) {
  use_of(variable).last = value;
}

void Tracing::read(const std::shared_ptr<bool>& flag) {
  if (known_flags_.insert(flag).second) conditions_.push_back({flag, *flag});
}

void Tracing::write(const std::shared_ptr<bool>& flag, bool value) {
  known_flags_.insert(flag);
  repeat({[flag, value] {
    *flag = value;
    return Tensor();
  }});
}

bool Tracing::is_local(const std::shared_ptr<const void>& generator) const {
  return std::ranges::any_of(locals_, [&](const auto& one) { return one.lock() == generator; });
}

std::vector<Tracing::Action> Tracing::finish(std::vector<Assignment>& assignments,
                                             std::vector<Residence>& residences) && {
  require(std::ranges::all_of(locals_, [](const auto& local) { return local.expired(); }),
          "a generator that a compiled function makes cannot outlive the call; make it outside");
  for (const auto& [variable, first, last] : uses_) {
    // One that only the function knew starts each call as it did this one.
    const bool is_shared = variable.value_.use_count() > 1;
    if (is_shared) residences.push_back({variable.value_, life_of(*variable.value_).device});
    if (is_shared && (!first || &first.node() != &last.node())) {
      assignments.push_back({variable, last});
    }
    if (first) actions_.push_back({[variable = variable] { return variable.get(); }, first});
  }
  return std::move(actions_);
}

Variable::Variable(const Tensor& value) : value_(std::make_shared<Tensor>(detach(value))) {
  require_lasting(value);
}

Tensor Variable::get() const {
  return current_tracing != nullptr ? current_tracing->read(*this) : *value_;
}

void Variable::set(const Tensor& value) const {
  require(value.dtype() == value_->dtype() && value.shape() == value_->shape(),
          "a variable of {} {} cannot take {} {}", value_->dtype(), value_->shape(), value.dtype(),
          value.shape());
  const Tensor next = moved_to(life_of(*value_).device, value);
  if (current_tracing != nullptr) {
    current_tracing->write(*this, detach(next));
  } else {
    require_lasting(next);
    *value_ = detach(next);
  }
}

std::string_view Variable::device() const { return name_of_device(life_of(*value_).device); }

void Variable::move_to(std::string_view device) const {
  if (number_named(device) == life_of(*value_).device) return;
  require(current_tracing == nullptr || !current_tracing->has_used(*this),
          "a compiled function cannot move a variable that it has used to another device");
  *value_ = adopt(elements_of(*value_), device);
}

Tensor detach(const Tensor& x) {
  require(static_cast<bool>(x), "a tensor is missing");
  const Array* elements = [&] {
    const GraphLock lock;
    return known_elements(x);
  }();
  if (elements != nullptr && !is_constant(x)) return make_leaf(*elements);
  Tensor detached;
  {
    const Deferral deferral;
    detached = alias(x);
    life_of(detached).detached = true;
  }
  return when_due(std::move(detached));
}

}  // namespace tercel
