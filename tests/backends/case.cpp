#include "backends/case.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/elements.h"
#include "core/fail.h"
#include "passes/layout.h"

namespace tercel::testing {
namespace {

constexpr std::byte junk{0x7F};
constexpr int64_t margin = 256;

/// An array of junk, with more before it, that ends where reading or writing faults.
Array before_a_fence(DType dtype, const Shape& shape) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t bytes = element_count(shape) * size_of(dtype);
  const int64_t open = round_up(margin + bytes, page);
  auto* start = static_cast<std::byte*>(
      mmap(nullptr, open + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(start != MAP_FAILED && mprotect(start + open, page, PROT_NONE) == 0, "cannot map memory");
  std::fill_n(start, open, junk);
  return Array::borrow(
      dtype, shape, start + open - bytes,
      std::shared_ptr<void>(start, [=](void* block) { munmap(block, open + page); }));
}

}  // namespace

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

Tensors with_epilogues(Source& s, const std::function<Tensor()>& layer, const Shape& features) {
  const auto residual = [&] { return s.input(layer().shape()); };
  return {relu(layer() + residual()),
          clip(layer(), -0.5, 0.25) + residual(),
          silu(layer() + residual()),
          gelu(layer()) + residual(),
          leaky_relu(layer() * s.weight(features) + s.weight(features), 0.1),
          hard_swish((layer() - s.weight(features)) / 3),
          tanh(layer() * 0.25),
          hard_swish(layer()) * 1.5 + 0.25,
          relu(layer() + residual()) * -2,
          atan(layer())};
}

std::vector<Case> all_cases() {
  const std::map<std::string, std::vector<Case>> families{{"elementwise", elementwise_cases()},
                                                          {"movement", movement_cases()},
                                                          {"products", product_cases()},
                                                          {"images", image_cases()},
                                                          {"channels", channel_cases()},
                                                          {"rows", row_cases()},
                                                          {"narrow", narrow_cases()},
                                                          {"transformers", transformer_cases()},
                                                          {"selection", selection_cases()},
                                                          {"training", training_cases()},
                                                          {"tiling", tiling_cases()}};
  std::vector<Case> all;
  for (const auto& [family, cases] : families) {
    for (const Case& item : cases)
      all.push_back({family + "_" + item.name, item.kernel, item.build});
  }
  return all;
}

std::vector<Array> values_of_inputs(const Graph& graph) {
  std::vector<Array> values;
  for (const Tensor& input : graph.inputs()) values.push_back(as<kind::Input>(input)->value);
  return values;
}

std::vector<Array> run_plan(const Plan& plan, const Graph& graph) {
  std::vector<Array> inputs = values_of_inputs(graph);
  for (Array& input : inputs) {
    const Array fenced = before_a_fence(input.dtype(), input.shape());
    std::ranges::copy(input.bytes(), fenced.data());
    input = fenced;
  }
  std::vector<Array> outputs;
  for (const Tensor& x : graph.outputs()) outputs.push_back(before_a_fence(x.dtype(), x.shape()));
  plan.run(inputs, outputs, {});
  for (const Array& output : outputs) {
    require(std::count(output.data() - margin, output.data(), junk) == margin,
            "the plan wrote before an output");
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
