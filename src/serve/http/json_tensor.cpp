#include "serve/http/json_tensor.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "core/elements.h"
#include "serve/failure.h"

namespace tercel::serve::http {
namespace {

bool read_value(JsonReader& json, bool& value) {
  value = json.take("true");
  return value || json.take("false");
}

bool read_value(JsonReader& json, std::string& value) {
  if (json.peek() != '"') return false;
  value = json.string();
  return true;
}

template <std::integral T>
bool read_value(JsonReader& json, T& value) {
  const std::string_view digits = json.number();
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc() && end == digits.end();
}

/// Strict JSON can have these only in quotes. Empty if none comes next.
std::string_view read_quoted_word(JsonReader& json) {
  for (const std::string_view word : {R"("NaN")", R"("Infinity")", R"("-Infinity")"}) {
    if (json.take(word)) return word.substr(1, word.size() - 2);
  }
  return {};
}

template <std::floating_point T>
bool read_value(JsonReader& json, T& value) {
  std::string_view digits = json.number();
  if (digits.empty()) digits = read_quoted_word(json);
  const std::errc error = std::from_chars(digits.begin(), digits.end(), value).ec;
  if (error != std::errc::result_out_of_range) return error == std::errc();
  // One that is too small is only rounded.
  const double wide = std::strtod(std::string(digits).c_str(), nullptr);
  if (std::abs(wide) < 1) value = static_cast<T>(wide);
  return std::abs(wide) < 1;
}

/// Goes through the lists of one input, and has `read(index)` read each element.
template <class Read>
class Walk {
 public:
  Walk(JsonReader& json, const InputHeader& input, const Read& read)
      : json_(json), input_(input), read_(read) {
    if (json_.peek() == '[') {
      list(0);
    } else {
      element();
    }
    input_.expect_count(count_);
  }

 private:
  void list(int axis) {
    int64_t items = 0;
    bool is_nested = false;
    json_.array([&] {
      if (items++ == 0) is_nested = json_.peek() == '[' && axis + 1 < input_.shape.size();
      is_nested ? list(axis + 1) : element();
    });
    if (axis == 0 && !is_nested) return;
    const int64_t expected = is_nested
                                 ? input_.shape[axis]
                                 : element_count(input_.shape.range(axis, input_.shape.size()));
    if (items == expected) return;
    refuse(Fault::bad_request, "input {} of shape {}: expected {} items on axis {}, received {}",
           in_quotes(input_.name), to_string(input_.shape), expected, axis, items);
  }

  void element() {
    JsonReader start = json_;
    if (count_ >= input_.count) {
      json_.skip();
    } else if (!read_(count_)) {
      refuse(Fault::bad_request, "element {} of input {}: expected a value of {}, received {}",
             count_, in_quotes(input_.name), datatype_of(input_.dtype), start.upcoming());
    }
    ++count_;
  }

  JsonReader& json_;
  const InputHeader& input_;
  const Read& read_;
  int64_t count_ = 0;
};

Array read_strings(JsonReader& json, const InputHeader& input) {
  std::vector<std::string> strings;
  Walk(json, input, [&](int64_t) { return read_value(json, strings.emplace_back()); });
  return Array::of_strings(input.shape, std::move(strings));
}

Array read_narrow_floats(JsonReader& json, const InputHeader& input) {
  Array array = Array::uninitialized(input.dtype, input.shape);
  const int64_t width = size_of(input.dtype);
  // From halfway between the largest value and the next power of two, a number rounds to infinity.
  const double too_large = input.dtype == DType::f16 ? 0x1.ffep15 : 0x1.fefffffp127;
  Walk(json, input, [&](int64_t index) {
    double value = 0;
    if (!read_value(json, value) || (std::isfinite(value) && std::abs(value) >= too_large))
      return false;
    std::ranges::copy(Array::scalar(input.dtype, value).bytes(), array.data() + index * width);
    return true;
  });
  return array;
}

}  // namespace

Array read_elements(JsonReader& json, const InputHeader& input) {
  if (std::cmp_greater(input.count, json.bytes_left())) {
    // The text is too short for the shape, which must not decide how much is allocated.
    Walk(json, input, [&](int64_t) {
      json.skip();
      return true;
    });
  }
  if (input.dtype == DType::string) return read_strings(json, input);
  return visit_dtype(input.dtype, [&]<class T>() {
    if constexpr (NarrowFloat<T>) {
      return read_narrow_floats(json, input);
    } else {
      Array array = Array::uninitialized(input.dtype, input.shape);
      const std::span<T> values = array.values<T>();
      Walk(json, input, [&](int64_t index) { return read_value(json, values[index]); });
      return array;
    }
  });
}

}  // namespace tercel::serve::http
