#pragma once

// What a run keeps for the next, since making an engine's objects takes longer than a small model.

#include <memory>
#include <mutex>
#include <vector>

#include "support/ports.h"

namespace tercel::plugin {

/// Objects that one run at a time may use. There are as many as have been needed at once.
template <class T>
class Pool {
 public:
  /// An object that `use` throws on is dropped, since it may be in any state.
  template <class Make, class Use>
  void lend(const Make& make, const Use& use) {
    std::unique_ptr<T> object = take();
    if (!object) object = make();
    use(*object);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(object));
  }

 private:
  std::unique_ptr<T> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<T> object = std::move(idle_.back());
    idle_.pop_back();
    return object;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

/// Remembers which memory an engine's tensor stands for.
class Place {
 public:
  /// Gives whether it has changed.
  bool move_to(const TercelPluginTensor& tensor) {
    if (tensor.data == data_ && tensor.type == type_ &&
        std::ranges::equal(shape_of(tensor), shape_))
      return false;
    data_ = tensor.data;
    type_ = tensor.type;
    shape_.assign(tensor.shape, tensor.shape + tensor.rank);
    return true;
  }

 private:
  void* data_ = nullptr;
  TercelPluginType type_ = TERCEL_PLUGIN_NO_TYPE;
  std::vector<int64_t> shape_;
};

}  // namespace tercel::plugin
