// Operators that turn labels into other labels, or into features.

#include <algorithm>
#include <numeric>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "formats/onnx/operators/ml/families.h"
#include "ops/vocabulary.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

/// The list of one value that unknown keys get.
Array default_value(const Call& call, DType dtype) {
  if (Array given = find_list(call, {"default_tensor"}); given.has_value()) {
    expect_valid(given.size() == 1 && given.dtype() == dtype, "its default is not like its values");
    return given;
  }
  if (dtype == DType::string) {
    return Array::of_strings({1}, {call.attribute<std::string>("default_string", "_Unused")});
  }
  return is_float(dtype) ? Array::of<float>({1}, {call.attribute("default_float", -0.0F)})
                         : Array::of<int64_t>({1}, {call.integer("default_int64", -1)});
}

class Translation {
 public:
  Translation(const Call& call, const Array& keys, const Array& values)
      : keys_(keys),
        values_(
            concat(std::array{constant(values),
                              cast(constant(default_value(call, values.dtype())), values.dtype())},
                   0)) {
    expect_valid(keys.size() == values.size(), "it does not have a value for each key");
  }

  Tensor operator()(const Tensor& x) const { return take(values_, keys_.positions(x), 0); }

 private:
  ops::Vocabulary keys_;
  Tensor values_;
};

/// From strings to integers or back, as the operand's type says.
Tensor translate_either_way(const Call& call, std::string_view strings_name,
                            Array (*integers_of)(const Call&, int64_t count)) {
  const auto& [from_strings, to_strings] = call.once([&] {
    const Array strings = one_list(call, {strings_name});
    const Array integers = integers_of(call, strings.size());
    return std::pair(Translation(call, strings, integers), Translation(call, integers, strings));
  });
  const Tensor& x = call.input(0);
  return x.dtype() == DType::string ? from_strings(x) : to_strings(x);
}

Tensor map_categories(const Call& call) {
  return translate_either_way(call, "cats_strings", [](const Call& step, int64_t) {
    return one_list(step, {"cats_int64s"});
  });
}

Tensor encode_labels(const Call& call) {
  if (call.version() < 2) {
    return translate_either_way(call, "classes_strings", [](const Call&, int64_t count) {
      Integers positions(count);
      std::iota(positions.begin(), positions.end(), 0);
      return Array::of({count}, positions);
    });
  }
  const Translation& translate = call.once([&] {
    return Translation(
        call, one_list(call, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
        one_list(call, {"values_strings", "values_int64s", "values_floats", "values_tensor"}));
  });
  return translate(call.input(0));
}

void mark_positions(std::span<const Array> in, const Array& out, int /*threads*/) {
  const std::span<float> marks = out.values<float>();
  const int64_t width = out.shape().back();
  std::ranges::fill(marks, 0);
  for (int64_t row = 0; const int64_t position : in[0].values<const int64_t>()) {
    if (position < width) marks[row * width + position] = 1;
    ++row;
  }
}

Tensor encode_one_hot(const Call& call) {
  static const ops::Kernel kernel = ops::row_kernel("one_hot", mark_positions);
  const ops::Vocabulary& categories = call.once([&] {
    using enum ops::Vocabulary::Strangers;
    return ops::Vocabulary(one_list(call, {"cats_strings", "cats_int64s"}),
                           flag(call, "zeros", true) ? come_last : are_errors);
  });
  const Tensor& x = call.input(0);
  Shape shape = x.shape();
  shape.push_back(categories.size());
  return apply_kernel(kernel, {categories.positions(is_float(x.dtype()) ? cast(x, DType::i64) : x)},
                      DType::f32, shape);
}

}  // namespace

Family encoding_operators() {
  return {
      {"CategoryMapper", map_categories},
      {"LabelEncoder", encode_labels},
      {"OneHotEncoder", encode_one_hot},
  };
}

}  // namespace tercel::onnx
