#include "captures.h"

#include <algorithm>
#include <utility>

namespace tercel::python {
namespace {

thread_local Captures::Watch* innermost = nullptr;

}  // namespace

Captures::Watch::Watch(Captures& captures)
    : captures_(captures), outer_(std::exchange(innermost, this)) {}

Captures::Watch::~Watch() { innermost = outer_; }

void Captures::Watch::note_made(nb::handle object) {
  if (innermost != nullptr) innermost->seen_.insert(object.ptr());
}

void Captures::Watch::note_used(nb::handle object, const Tensor& tensor) {
  if (innermost == nullptr || !innermost->seen_.insert(object.ptr()).second) return;
  innermost->captures_.captures_.push_back({nb::weakref(object), tensor});
}

bool Captures::are_unchanged() const {
  return std::ranges::all_of(captures_, [](const Capture& capture) {
    const nb::object object = capture.object();
    return !object.is_none() && &nb::inst_ptr<Tensor>(object)->node() == &capture.tensor.node();
  });
}

void Captures::pass_on() const {
  if (innermost == nullptr) return;
  for (const auto& [reference, tensor] : captures_) {
    if (const nb::object object = reference(); !object.is_none()) Watch::note_used(object, tensor);
  }
}

}  // namespace tercel::python
