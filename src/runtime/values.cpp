#include "runtime/values.h"

namespace tercel {
namespace {

// An array of strings may refer to those of another.
void make_independent(Array& array) {
  if (!array.is_sole_owner() || array.dtype() == DType::string)
    array = copy_on(holder_of(array), array);
}

}  // namespace

LazyValue lazy(const Value& value) {
  if (const auto* array = std::get_if<Array>(&value))
    return array->has_value() ? data(*array) : LazyValue();
  if (const auto* map = std::get_if<Map>(&value))
    return LazyMap{data(map->keys), data(map->values)};
  const auto* arrays = std::get_if<std::vector<Array>>(&value);
  if (arrays == nullptr) return {};
  std::vector<Tensor> items;
  items.reserve(arrays->size());
  for (const Array& array : *arrays) items.push_back(data(array));
  return Sequence(std::move(items));
}

Value computed(const LazyValue& value, const std::function<Array(const Tensor&)>& compute) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return compute(*tensor);
  if (const auto* map = std::get_if<LazyMap>(&value))
    return Map{compute(map->keys), compute(map->values)};
  if (is_absent(value)) return {};
  std::vector<Array> arrays;
  for (const Tensor& item : sequence_in(value).items()) arrays.push_back(compute(item));
  return arrays;
}

void make_independent(Value& value) {
  if (auto* array = std::get_if<Array>(&value)) {
    make_independent(*array);
  } else if (auto* arrays = std::get_if<std::vector<Array>>(&value)) {
    for (Array& item : *arrays) make_independent(item);
  } else if (auto* map = std::get_if<Map>(&value)) {
    make_independent(map->keys);
    make_independent(map->values);
  }
}

gpu::Device* memory_for(gpu::Device* home, DType dtype, const Shape& shape) {
  if (home == nullptr || dtype == DType::string) return nullptr;
  return is_float(dtype) || element_count(shape) > int64_t{2} * max_rank ? home : nullptr;
}

void move_value(Value& value, gpu::Device* device) {
  if (auto* array = std::get_if<Array>(&value)) {
    *array = moved_to(device, std::move(*array));
  } else if (auto* arrays = std::get_if<std::vector<Array>>(&value)) {
    for (Array& item : *arrays) item = moved_to(device, std::move(item));
  } else if (auto* map = std::get_if<Map>(&value)) {
    *map = {map->keys.on_host(), map->values.on_host()};
  }
}

}  // namespace tercel
