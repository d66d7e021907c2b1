#include "core/strings.h"

#include <algorithm>

#include "core/fail.h"

namespace tercel {
namespace {

/// As strings of their own, or 0 if no budget asks.
int64_t bytes_to_hold(std::span<const Text> elements) {
  if (MemoryBudget::current() == nullptr) return 0;
  size_t bytes = elements.size() * (sizeof(Text) + sizeof(std::string));
  for (const Text text : elements) bytes += text.view().size();
  return static_cast<int64_t>(bytes);
}

}  // namespace

Charge charge_for_copying(const Array& strings) {
  return Charge(bytes_to_hold(strings.values<const Text>()));
}

Array Array::of_strings(const Shape& shape, std::vector<std::string> strings) {
  require(element_count(shape) == std::ssize(strings), "shape {} takes {} strings, not {}", shape,
          element_count(shape), strings.size());
  struct Storage {
    std::vector<std::string> strings;
    std::vector<Text> elements;
    Charge charge{0};
  };
  const auto storage = std::make_shared<Storage>();
  storage->strings = std::move(strings);
  storage->elements.reserve(storage->strings.size());
  for (const std::string& string : storage->strings) storage->elements.emplace_back(&string);
  storage->charge.add(bytes_to_hold(storage->elements));
  return borrow(DType::string, shape, storage->elements.data(), storage);
}

std::vector<std::string> Array::to_strings() const {
  const std::span<const Text> elements = values<const Text>();
  const Charge charge = charge_for_copying(*this);
  std::vector<std::string> strings(elements.size());
  std::ranges::transform(elements, strings.begin(), &Text::view);
  return strings;
}

}  // namespace tercel
