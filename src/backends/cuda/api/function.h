#pragma once

// This folder declares the little of NVIDIA's libraries that Tercel calls, so that a build needs no
// toolkit. Types and constants keep NVIDIA's names, and a test holds all of it to NVIDIA's headers.

#include <memory>

#include "backends/gpu/library.h"

namespace tercel::cuda {

/// A function that returns a status, of which 0 is success.
template <class Status, class... Parameters>
class Function {
 public:
  using Signature = Status(Parameters...);

  Function(const gpu::Library& library, const char* name)
      : pointer_(library.find<Signature>(name)), name_(name) {}

  Status attempt(Parameters... arguments) const { return pointer_(arguments...); }
  bool succeeds(Parameters... arguments) const { return attempt(arguments...) == Status(); }

  /// Throws unless it succeeds.
  void operator()(Parameters... arguments) const {
    if (const Status status = attempt(arguments...); status != Status()) fail_with(status, name_);
  }

  Signature* pointer() const { return pointer_; }

 private:
  Signature* pointer_;
  const char* name_;
};

template <class Status, class Object>
using Owned = std::unique_ptr<Object, Status (*)(Object*)>;

template <class Status, class Object>
Owned<Status, Object> own(Object* object, const Function<Status, Object*>& destroy) {
  return {object, destroy.pointer()};
}

}  // namespace tercel::cuda
