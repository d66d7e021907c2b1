// Arrays of strings.

#include <algorithm>

#include "core/fail.h"
#include "tercel/array.h"

namespace tercel {

Array Array::of_strings(const Shape& shape, std::vector<std::string> strings) {
  require(element_count(shape) == std::ssize(strings), "shape {} takes {} strings, not {}", shape,
          element_count(shape), strings.size());
  struct Storage {
    std::vector<std::string> strings;
    std::vector<Text> elements;
  };
  const auto storage = std::make_shared<Storage>(Storage{std::move(strings)});
  storage->elements.reserve(storage->strings.size());
  for (const std::string& string : storage->strings) storage->elements.emplace_back(&string);
  return borrow(DType::string, shape, storage->elements.data(), storage);
}

std::vector<std::string> Array::to_strings() const {
  const std::span<const Text> elements = values<const Text>();
  std::vector<std::string> strings(elements.size());
  std::ranges::transform(elements, strings.begin(), &Text::view);
  return strings;
}

}  // namespace tercel
