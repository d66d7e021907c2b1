#pragma once

#include <utility>

namespace tercel::plugin {

/// An object of a C interface, which `release(T*)` in the namespace of `T` frees.
template <class T>
class Owned {
 public:
  Owned() = default;
  explicit Owned(T* object) : object_(object) {}
  Owned(Owned&& other) noexcept : object_(other.disown()) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Owned() {
    if (object_ != nullptr) release(object_);
  }

  operator T*() const { return object_; }
  T* disown() { return std::exchange(object_, nullptr); }

  /// Drops the object, for a function to put a new one in its place.
  T** out() {
    *this = Owned();
    return &object_;
  }

 private:
  T* object_ = nullptr;
};

}  // namespace tercel::plugin
