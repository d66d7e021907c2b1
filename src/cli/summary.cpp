#include "cli/summary.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "cli/text.h"
#include "core/elements.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

constexpr int64_t shown_elements = 8;

/// Integers are shown in full, which a detour through `double` would not do.
std::string element_text(const Array& array, int64_t index) {
  if (array.dtype() == DType::string) {
    return fmt::format("\"{}\"", one_line(array.values<const Text>()[index].view()));
  }
  if (is_minute(array.dtype())) {
    const Array element = Array::borrow(array.dtype(), {}, array.data() + index);
    return fmt::format("{:.6g}", element.to_doubles().front());
  }
  return visit_dtype(array.dtype(), [&]<class T>() {
    const T element = array.values<T>()[index];
    if constexpr (AnyFloat<T>) {
      return fmt::format("{:.6g}", convert<double>(element));
    } else {
      return fmt::format("{}", element);
    }
  });
}

/// The range and the mean, which leave out NaNs, and the number of those.
std::string statistics_text(const Array& array) {
  const std::vector<double> values = array.to_doubles();
  int64_t numbers = 0;
  int64_t least = 0;
  int64_t greatest = 0;
  double sum = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (std::isnan(values[i])) continue;
    if (numbers == 0 || values[i] < values[least]) least = i;
    if (numbers == 0 || values[i] > values[greatest]) greatest = i;
    sum += values[i];
    ++numbers;
  }
  std::vector<std::string> parts;
  if (numbers > 0) {
    parts = {"min " + element_text(array, least),
             fmt::format("mean {:.6g}", sum / static_cast<double>(numbers)),
             "max " + element_text(array, greatest)};
  }
  if (numbers < array.size()) parts.push_back(counted(array.size() - numbers, "NaN"));
  return listed(parts);
}

/// The texts of the first few of `count` things.
std::vector<std::string> first_few(int64_t count, const std::function<std::string(int64_t)>& text) {
  std::vector<std::string> texts;
  texts.reserve(shown_elements + 1);
  for (int64_t i = 0; i < std::min(count, shown_elements); ++i) texts.push_back(text(i));
  if (count > shown_elements) texts.emplace_back("...");
  return texts;
}

std::string elements_text(const Array& array) {
  return fmt::format("[{}]", listed(first_few(array.size(), std::bind_front(element_text, array))));
}

std::vector<std::string> lines_of(std::monostate) { return {}; }

std::vector<std::string> lines_of(const Array& array) {
  if (array.size() <= shown_elements || array.dtype() == DType::string)
    return {elements_text(array)};
  return {elements_text(array), statistics_text(array)};
}

std::vector<std::string> lines_of(const std::vector<Array>& sequence) {
  return first_few(std::ssize(sequence), [&](int64_t i) {
    return fmt::format("{}: {}", type_text(sequence[i]), elements_text(sequence[i]));
  });
}

std::vector<std::string> lines_of(const Map& map) {
  return first_few(map.values.rank() == 1 ? 1 : map.values.shape()[0], [&](int64_t row) {
    const auto entry = [&](int64_t i) {
      return element_text(map.keys, i) + ": " + element_text(map.values, row * map.keys.size() + i);
    };
    return fmt::format("{{{}}}", listed(first_few(map.keys.size(), entry)));
  });
}

}  // namespace

void print_summary(const Value& value) {
  for (const std::string& line :
       std::visit([](const auto& held) { return lines_of(held); }, value)) {
    fmt::print("  {}\n", line);
  }
}

}  // namespace tercel::cli
