#include "runtime/check/oracle.h"

#include <algorithm>
#include <cmath>

#include "passes/widen.h"
#include "reference/reference.h"
#include "runtime/check/jitter.h"
#include "tercel/error.h"

namespace tercel {
namespace {

// Where a last bit flips a rounding step, as in a quantized model, a trial strays no further than a
// right backend does. The margin, and the worst of several trials, are for that case.
constexpr double margin = 4;
constexpr int most_trials = 6;

/// The error that needs no explanation: a few roundings of the narrow types, and many of the wide.
double plain_tolerance(DType dtype) {
  switch (dtype) {
    case DType::f64: return 1e-12;
    case DType::f32: return 1e-4;
    case DType::f16: return 0x1p-9;
    case DType::bf16: return 0x1p-6;
    default: return 0;
  }
}

/// A mask's huge values would hide every error beside them, so they do not count.
double typical_magnitude(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::abs(value) < 1e18 ? value * value : 0;
  const double flushed_to_zero = 1e-33;  // over the tolerance, the least normal float
  return std::sqrt(sum / static_cast<double>(values.size())) + flushed_to_zero;
}

std::vector<double> errors_of(const Array& actual, const Array& expected) {
  std::vector<double> errors(expected.size());
  const auto compare = [&](const auto& ours, const auto& theirs, const auto& error) {
    std::ranges::transform(ours, theirs, errors.begin(), error);
  };
  const DType dtype = expected.dtype();
  if (dtype == DType::string) {
    compare(actual.values<const Text>(), expected.values<const Text>(), std::not_equal_to());
  } else if (is_integer(dtype) && size_of(dtype) > 2) {
    compare(actual.to_integers(), expected.to_integers(), std::not_equal_to());
  } else {
    const std::vector<double> right = expected.to_doubles();
    const double typical = typical_magnitude(right);
    compare(actual.to_doubles(), right, [&](double ours, double theirs) {
      if (ours == theirs || (std::isnan(ours) && std::isnan(theirs))) return 0.0;
      return std::fmin(std::abs(ours - theirs) / (std::abs(theirs) + typical), 1.0);
    });
  }
  return errors;
}

}  // namespace

Deviation deviation_of(const Array& actual, const Array& expected) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) return {1, 1};
  if (expected.size() == 0) return {};
  const std::vector<double> errors = errors_of(actual, expected);
  const auto largest = std::ranges::max_element(errors);
  double sum = 0;
  for (const double error : errors) sum += error * error;
  return {*largest, std::sqrt(sum / static_cast<double>(errors.size())), largest - errors.begin()};
}

// Narrow floats are computed in f32, by definition and not as an optimization.
Graph graph_for_trial(const Graph& graph, std::optional<int> trial, bool allows_bf16) {
  const Graph widened = widen_narrow_floats(graph);
  return trial ? jittered(widened, *trial, allows_bf16) : widened;
}

Oracle::Oracle(Evaluate evaluate)
    : evaluate_(std::move(evaluate)), expected_(evaluate_({})), spreads_(expected_.size()) {}

Oracle::Oracle(const Graph& graph, std::span<const Array> inputs, bool allows_bf16)
    : Oracle([=](std::optional<int> trial) {
        return reference::evaluate(graph_for_trial(graph, trial, allows_bf16), inputs);
      }) {}

bool Oracle::accepts(size_t output, const Array& actual) {
  if (actual.shape() != expected_[output].shape()) return false;
  const Deviation found = deviation_of(actual, expected_[output]);
  const double plain = plain_tolerance(actual.dtype());
  const Deviation& spread = spreads_[output];
  while (found.largest > plain + margin * spread.largest ||
         found.root_mean_square > plain + margin * spread.root_mean_square) {
    if (trials_ == most_trials) return false;
    add_trial();
  }
  return true;
}

void Oracle::add_trial() {
  std::vector<Array> outputs;
  try {
    outputs = evaluate_(trials_++);
  } catch (const Error& error) {
    // The errors may push a computed index out of range. Such a trial shows nothing.
    if (error.code() != ErrorCode::bad_input) throw;
  }
  for (size_t i = 0; i < std::min(outputs.size(), expected_.size()); ++i) {
    if (outputs[i].shape() != expected_[i].shape()) continue;
    const Deviation found = deviation_of(outputs[i], expected_[i]);
    spreads_[i].largest = std::max(spreads_[i].largest, found.largest);
    spreads_[i].root_mean_square = std::max(spreads_[i].root_mean_square, found.root_mean_square);
  }
}

}  // namespace tercel
