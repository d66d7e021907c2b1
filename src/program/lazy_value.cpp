#include "program/lazy_value.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/labels.h"

namespace tercel {
namespace {

template <class T>
const T& expect(const LazyValue& value, std::string_view wanted) {
  const T* held = std::get_if<T>(&value);
  if (held == nullptr) fail(ErrorCode::bad_input, "it takes {}, not {}", wanted, type_label(value));
  return *held;
}

}  // namespace

bool is_settled(const Tensor& x) { return is_constant(x) || is<kind::Input>(x); }

Sequence::Sequence(std::vector<Tensor> items)
    : size_(items.size()),
      is_settled_(std::ranges::all_of(items, tercel::is_settled)),
      items_(std::make_shared<std::vector<Tensor>>(std::move(items))) {}

Sequence Sequence::appended(Tensor item) const {
  const bool is_longest = items_ && items_->size() == size_;
  Sequence longer = is_longest ? *this : Sequence({items().begin(), items().end()});
  longer.is_settled_ = is_settled_ && tercel::is_settled(item);
  longer.items_->push_back(std::move(item));
  ++longer.size_;
  return longer;
}

LazyValue with_tensors(const LazyValue& value, const std::function<Tensor(const Tensor&)>& change) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return change(*tensor);
  if (const auto* map = std::get_if<LazyMap>(&value))
    return LazyMap{change(map->keys), change(map->values)};
  if (is_absent(value)) return value;
  std::vector<Tensor> items;
  for (const Tensor& item : sequence_in(value).items()) items.push_back(change(item));
  return Sequence(std::move(items));
}

std::string type_label(const LazyValue& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return type_label(*tensor);
  if (const auto* map = std::get_if<LazyMap>(&value)) {
    return fmt::format("a map from {} to {}", type_label(map->keys), type_label(map->values));
  }
  if (is_absent(value)) return "nothing";
  const std::span<const Tensor> items = sequence_in(value).items();
  if (items.empty()) return "an empty sequence";
  const auto odd =
      std::ranges::find_if(items, [&](const Tensor& x) { return x.dtype() != items[0].dtype(); });
  if (odd != items.end())
    return fmt::format("a sequence of both {} and {}", items[0].dtype(), odd->dtype());
  return fmt::format("a sequence of {} {} tensor{}", items.size(), items[0].dtype(),
                     items.size() == 1 ? "" : "s");
}

const Tensor& tensor_in(const LazyValue& value) { return expect<Tensor>(value, "a tensor"); }
const Sequence& sequence_in(const LazyValue& value) {
  return expect<Sequence>(value, "a sequence");
}
const LazyMap& map_in(const LazyValue& value) { return expect<LazyMap>(value, "a map"); }

}  // namespace tercel
