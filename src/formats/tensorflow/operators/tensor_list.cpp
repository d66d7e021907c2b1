#include "formats/tensorflow/operators/tensor_list.h"

#include <algorithm>

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/slicing.h"

namespace tercel::tensorflow {
namespace {

constexpr int64_t most_items = int64_t{1} << 20;

// No tensor of TensorFlow's has this type.
constexpr DType gap_type = DType::u2;

bool is_gap(const Tensor& item) { return item.dtype() == gap_type; }

void check_length(int64_t length) {
  require(length >= 0, "a list cannot have {} items", length);
  if (length > most_items)
    fail(ErrorCode::unsupported, "a list may have {} items, not {}", most_items, length);
}

/// The reserved length, and then the elements' shape.
Tensor make_header(const Call& call, int64_t length, const Integers& shape) {
  check_length(length);
  Integers numbers{length};
  numbers.insert(numbers.end(), shape.begin(), shape.end());
  return call.result(Array::of({std::ssize(numbers)}, numbers));
}

Integers declared_shape(const Call& call, const Tensor& element_shape) {
  return element_shape ? call.read(element_shape).to_integers() : Integers{-1};
}

bool is_known(const Integers& shape) {
  return std::ranges::none_of(shape, [](int64_t extent) { return extent < 0; });
}

}  // namespace

TensorList::TensorList(const Call& call, LazyValue value) : call_(&call), value_(std::move(value)) {
  const auto* rows = std::get_if<Tensor>(&value_);
  require(rows != nullptr
              ? rows->rank() > 0
              : sequence_in(value_).size() > 0 && sequence_in(value_).items()[0].size() > 0,
          "it takes a list");
}

TensorList TensorList::reserved(const Call& call, int64_t length, const Tensor& element_shape) {
  return {call, Sequence({make_header(call, length, declared_shape(call, element_shape))})};
}

Integers TensorList::header() const {
  return call_->read(sequence_in(value_).items()[0]).to_integers();
}

int64_t TensorList::length() const {
  if (const auto* rows = std::get_if<Tensor>(&value_)) return rows->extent(0);
  return std::max(header()[0], sequence_in(value_).size() - 1);
}

Sequence TensorList::sequence() const {
  const auto* rows = std::get_if<Tensor>(&value_);
  if (rows == nullptr) return sequence_in(value_);
  const Tensor first =
      make_header(*call_, length(), {rows->shape().begin() + 1, rows->shape().end()});
  std::vector<Tensor> items = ops::unstack(*rows, 0);
  items.insert(items.begin(), first);
  return Sequence(std::move(items));
}

Tensor TensorList::zeros(DType dtype, const Tensor& element_shape) const {
  const std::span<const Tensor> items = sequence_in(value_).items().subspan(1);
  if (const auto set = std::ranges::find_if_not(items, is_gap); set != items.end())
    return broadcast_to(ops::zero_of(dtype), set->shape());
  Integers shape = declared_shape(*call_, element_shape);
  if (!is_known(shape)) {
    shape = header();
    shape.erase(shape.begin());
  }
  require(is_known(shape), "no item of the list is set, and their shape is not declared");
  return broadcast_to(ops::zero_of(dtype), Shape(shape));
}

Tensor TensorList::item(const Tensor& index, DType dtype, const Tensor& element_shape) const {
  if (const auto* rows = std::get_if<Tensor>(&value_)) return take(*rows, reshape(index, {}), 0);
  const int64_t position = call_->read(reshape(index, {})).to_integers()[0];
  const std::span<const Tensor> items = sequence_in(value_).items().subspan(1);
  if (position >= 0 && position < std::ssize(items) && !is_gap(items[position]))
    return items[position];
  require(position >= 0 && position < length(), "a list of {} has no item {}", length(), position);
  return zeros(dtype, element_shape);
}

Tensor TensorList::stacked(DType dtype, const Tensor& element_shape) const {
  if (const auto* rows = std::get_if<Tensor>(&value_)) return *rows;
  const Tensor blank = zeros(dtype, element_shape);
  std::vector<Tensor> rows;
  for (const Tensor& item : sequence_in(value_).items().subspan(1))
    rows.push_back(expand_dims(is_gap(item) ? blank : item, 0));
  rows.push_back(ops::tile(expand_dims(blank, 0), 0, length() - std::ssize(rows)));
  return concat(rows, 0);
}

std::vector<Tensor> TensorList::items() const {
  const Sequence all = sequence();
  require(all.size() - 1 == length() && std::ranges::none_of(all.items(), is_gap),
          "some items of the list are not set");
  return {all.items().begin() + 1, all.items().end()};
}

TensorList TensorList::with_item(int64_t index, const Tensor& item) const {
  check_length(index);
  const Sequence all = sequence();
  if (index + 1 == all.size()) return {*call_, all.appended(item)};
  std::vector<Tensor> items(all.items().begin(), all.items().end());
  if (index + 1 > all.size()) items.resize(index + 2, ops::zero_of(gap_type));
  items[index + 1] = item;
  return {*call_, Sequence(std::move(items))};
}

TensorList TensorList::resized(int64_t length) const {
  const TensorList whole(*call_, sequence());
  const Integers numbers = whole.header();
  const std::span<const Tensor> old = sequence_in(whole.value_).items().subspan(1);
  std::vector items{make_header(*call_, length, {numbers.begin() + 1, numbers.end()})};
  items.insert(items.end(), old.begin(), old.begin() + std::min(length, std::ssize(old)));
  return {*call_, Sequence(std::move(items))};
}

}  // namespace tercel::tensorflow
