#pragma once

#include <memory>

#include "backends/cuda/api/cuda.h"
#include "backends/gpu/driver.h"

namespace tercel::cuda {

/// A device's primary context, which is the one that NVIDIA's libraries and PyTorch use. It is kept
/// until the process ends.
class Context {
 public:
  explicit Context(CUdevice device) { api().retain_context(&handle_, device); }

  /// Takes over an object that must be destroyed in this context.
  template <class Status, class Object>
  std::shared_ptr<Object> own(Object* object, const Function<Status, Object*>& destroy) const;

 private:
  friend class Current;

  CUcontext handle_ = nullptr;
};

/// Makes a context the calling thread's, and then gives the thread back the one that it had.
///
/// It does not throw, so destructors can use it. It fails only once the driver has shut down or the
/// process has forked, and then so does whatever follows.
class Current {
 public:
  explicit Current(const Context& context)
      : is_pushed_(api().push_context.succeeds(context.handle_)) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

  ~Current() {
    if (CUcontext popped = nullptr; is_pushed_) api().pop_context.attempt(&popped);
  }

 private:
  bool is_pushed_;
};

template <class Status, class Object>
std::shared_ptr<Object> Context::own(Object* object,
                                     const Function<Status, Object*>& destroy) const {
  return {object, [context = *this, destroy](Object* owned) {
            const Current current(context);
            destroy.attempt(owned);
          }};
}

inline CUdeviceptr pointer_to(gpu::Address address) { return address.handle + address.offset; }

}  // namespace tercel::cuda
