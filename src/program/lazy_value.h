#pragma once

// What a program's slots hold. Only their tensors ever enter a graph.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "tercel/tensor.h"
#include "tercel/value.h"

namespace tercel {

/// Whether the tensor is a constant or holds its elements, and so is no work for a run.
bool is_settled(const Tensor& x);

/// A list of tensors that never changes. Copying one takes constant time, and so does appending to
/// the longest of those that share their items, which is what a loop does. Not thread-safe.
class Sequence {
 public:
  Sequence() = default;
  explicit Sequence(std::vector<Tensor> items);

  /// Valid until the next `appended`.
  std::span<const Tensor> items() const { return {items_ ? items_->data() : nullptr, size_}; }
  int64_t size() const { return static_cast<int64_t>(size_); }

  /// Whether all its items are. See `is_settled`.
  bool is_settled() const { return is_settled_; }

  Sequence appended(Tensor item) const;

 private:
  size_t size_ = 0;
  bool is_settled_ = true;
  std::shared_ptr<std::vector<Tensor>> items_;
};

using LazyMap = BasicMap<Tensor>;

/// As `Value`.
using LazyValue = std::variant<std::monostate, Tensor, Sequence, LazyMap>;
using LazyValues = std::vector<LazyValue>;

inline bool is_absent(const LazyValue& value) { return value.index() == 0; }

/// The same kind of value, made of what `change` gives for each of its tensors, in order.
LazyValue with_tensors(const LazyValue& value, const std::function<Tensor(const Tensor&)>& change);

/// Such as "float32[2, 3]" or "a sequence of 4 tensors".
std::string type_label(const LazyValue& value);

/// The value as one of its alternatives. Throws if it is another.
const Tensor& tensor_in(const LazyValue& value);
const Sequence& sequence_in(const LazyValue& value);
const LazyMap& map_in(const LazyValue& value);

}  // namespace tercel
