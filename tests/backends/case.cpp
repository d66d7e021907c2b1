#include "backends/case.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/elements.h"
#include "core/fail.h"
#include "passes/layout.h"

namespace tercel::testing {

Array Source::array(const Shape& shape, DType dtype) {
  Array result = Array::uninitialized(dtype, shape);
  visit_dtype(dtype, [&]<class T>() {
    for (T& value : result.values<T>()) {
      value = AnyFloat<T> ? convert<T>(static_cast<double>(between(-100000, 100000)) / 100000)
                          : convert<T>(between(0, dtype == DType::boolean ? 1 : 99));
    }
  });
  return result;
}

Tensor Source::image(const Shape& shape) {
  const Axes order = channels_last(shape.size());
  return permute_dims(input(permuted(shape, order)), inverse_of(order));
}

Tensor Source::poisoned(const Shape& shape) {
  using Limits = std::numeric_limits<float>;
  const Array values = array(shape);
  for (const float poison : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()}) {
    values.values<float>()[between(0, values.size() - 1)] = poison;
  }
  return data(values);
}

Tensor Source::indices(const Shape& shape, int64_t extent) {
  const Array values = Array::uninitialized(DType::i64, shape);
  for (int64_t& value : values.values<int64_t>()) value = between(-extent, extent - 1);
  return data(values);
}

std::vector<Array> values_of_inputs(const Graph& graph) {
  std::vector<Array> values;
  for (const Tensor& input : graph.inputs()) values.push_back(as<kind::Input>(input)->value);
  return values;
}

std::vector<Array> run_plan(const Plan& plan, const Graph& graph) {
  constexpr int64_t guard = 72;  // which also takes the arrays off the cache lines
  constexpr std::byte junk{0x7F};
  std::vector<Array> blocks;
  std::vector<Array> outputs;
  for (const Tensor& x : graph.outputs()) {
    const Array& block =
        blocks.emplace_back(Array::uninitialized(DType::u8, {byte_size(x) + 2 * guard}));
    std::ranges::fill(block.bytes(), junk);
    outputs.push_back(Array::borrow(x.dtype(), x.shape(), block.data() + guard));
  }
  plan.run(values_of_inputs(graph), outputs, {});
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::span<std::byte> bytes = blocks[i].bytes();
    require(std::ranges::count(bytes.first(guard), junk) +
                    std::ranges::count(bytes.last(guard), junk) ==
                2 * guard,
            "the plan wrote outside output {}", i);
    outputs[i] = outputs[i].clone();
  }
  return outputs;
}

std::string difference(const Array& actual, const Array& expected, double tolerance,
                       double least_magnitude) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("{} {}, not {} {}", actual.dtype(), actual.shape(), expected.dtype(),
                       expected.shape());
  }
  const std::vector<double> got = actual.to_doubles();
  const std::vector<double> want = expected.to_doubles();
  double largest = least_magnitude;
  for (const double value : want) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  const double allowed = is_float(expected.dtype()) ? tolerance * largest : 0;
  for (size_t i = 0; i < want.size(); ++i) {
    const bool both_nan = std::isnan(got[i]) && std::isnan(want[i]);
    if (both_nan || got[i] == want[i] || std::abs(got[i] - want[i]) <= allowed) continue;
    return fmt::format("element {} of {} is {}, not {}", i, expected.shape(), got[i], want[i]);
  }
  return {};
}

}  // namespace tercel::testing
