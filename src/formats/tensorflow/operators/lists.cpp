// TensorLists, and TensorFlow 1's TensorArrays, whose first operand here is the array itself.

#include <algorithm>
#include <ranges>

#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "formats/tensorflow/operators/tensor_list.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/indexing.h"

namespace tercel::tensorflow {
namespace {

TensorList list_in(const Call& call) { return {call, call.value(0)}; }

DType item_type(const Call& call) {
  return type_attribute(
      call, call.find_attribute<int64_t>("dtype") != nullptr ? "dtype" : "element_dtype");
}

/// A list has it as an operand, and an array as an attribute.
Tensor element_shape(const Call& call, int input) {
  const auto* declared = call.find_attribute<Integers>("element_shape");
  return declared != nullptr ? list_constant(*declared) : call.optional_input(input);
}

Tensor count_of(const Call& call, int64_t count) {
  return call.result(Array::scalar(DType::i32, static_cast<double>(count)));
}

LazyValues empty_list(const Call& call) {
  return {TensorList::reserved(call, 0, call.input(0)).value()};
}
LazyValues reserve(const Call& call) {
  return {TensorList::reserved(call, integer_input(call, 1), call.input(0)).value()};
}

LazyValues new_array(const Call& call) {
  const LazyValue array =
      TensorList::reserved(call, integer_input(call, 0), element_shape(call, 1)).value();
  return {array, array};
}

LazyValues from_rows(const Call& call) { return {list_in(call).value()}; }
Tensor length(const Call& call) { return count_of(call, list_in(call).length()); }
Tensor get_item(const Call& call) {
  return list_in(call).item(call.input(1), item_type(call), element_shape(call, 2));
}
Tensor stack(const Call& call) {
  return list_in(call).stacked(item_type(call), element_shape(call, 1));
}
LazyValues set_item(const Call& call) {
  return {list_in(call).with_item(integer_input(call, 1), call.input(2)).value()};
}
LazyValues resize(const Call& call) {
  return {list_in(call).resized(integer_input(call, 1)).value()};
}

LazyValues push(const Call& call) {
  const TensorList list = list_in(call);
  return {list.with_item(list.length(), call.input(1)).value()};
}

LazyValues pop(const Call& call) {
  const TensorList list = list_in(call);
  const TensorList shorter = list.resized(list.length() - 1);
  return {shorter.value(),
          list.item(count_of(call, list.length() - 1), item_type(call), element_shape(call, 1))};
}

Tensor gather(const Call& call) {
  const Tensor rows = list_in(call).stacked(item_type(call), element_shape(call, 2));
  const Tensor& indices = call.input(1);
  const auto is_whole = [&] {
    return std::ranges::equal(call.integers(1), std::views::iota(int64_t{0}, rows.extent(0)));
  };
  return is_constant(indices) && is_whole()
             ? rows
             : take(rows, ops::from_the_start(indices, rows.extent(0)), 0);
}

LazyValues scattered(const Call& call, TensorList list, const Tensor& rows, int indices_input) {
  const Integers indices = call.compute(call.input(indices_input)).to_integers();
  require(std::ssize(indices) == rows.extent(0), "each row needs an index");
  if (list.length() <= rows.extent(0) &&
      std::ranges::equal(indices, std::views::iota(int64_t{0}, rows.extent(0))))
    return {rows};
  for (int64_t row = 0; const int64_t index : indices)
    list = list.with_item(index, ops::select(rows, 0, row++));
  return {list.value()};
}

LazyValues scatter_to_array(const Call& call) {
  return scattered(call, list_in(call), call.input(2), 1);
}
LazyValues scatter_to_list(const Call& call) {
  return scattered(call, list_in(call), call.input(1), 2);
}

LazyValues scatter_to_new_list(const Call& call) {
  const int64_t length = call.has_input(3) ? std::max<int64_t>(integer_input(call, 3), 0) : 0;
  return scattered(call, TensorList::reserved(call, length, call.input(2)), call.input(0), 1);
}

Tensor concatenate(const Call& call) { return concat(list_in(call).items(), 0); }

}  // namespace

Family list_operators() {
  return {
      {"EmptyTensorList", empty_list},
      {"TensorArrayConcatV3", concatenate},
      {"TensorArrayGatherV3", gather},
      {"TensorArrayReadV3", get_item},
      {"TensorArrayScatterV3", scatter_to_array},
      {"TensorArraySizeV3", length},
      {"TensorArrayV3", new_array},
      {"TensorArrayWriteV3", set_item},
      {"TensorListConcatV2", concatenate},
      {"TensorListFromTensor", from_rows},
      {"TensorListGather", gather},
      {"TensorListGetItem", get_item},
      {"TensorListLength", length},
      {"TensorListPopBack", pop},
      {"TensorListPushBack", push},
      {"TensorListReserve", reserve},
      {"TensorListResize", resize},
      {"TensorListScatter", scatter_to_new_list},
      {"TensorListScatterIntoExistingList", scatter_to_list},
      {"TensorListScatterV2", scatter_to_new_list},
      {"TensorListSetItem", set_item},
      {"TensorListStack", stack},
  };
}

}  // namespace tercel::tensorflow
