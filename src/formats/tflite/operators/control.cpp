#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/loops.h"
#include "formats/tflite/operators/operands.h"
#include "graph/node.h"

namespace tercel::tflite {
namespace {

// Planning takes some microseconds for each.
constexpr int64_t most_unrolled_steps = 40'000;

LazyValues inputs_from(const Call& call, int first) {
  LazyValues values;
  for (int i = first; i < call.input_count(); ++i) values.push_back(call.value(i));
  return values;
}

const Tensor& condition_in(const LazyValues& values) {
  require(values.size() == 1 && tensor_in(values[0]).dtype() == DType::boolean &&
              tensor_in(values[0]).size() == 1,
          "its condition is not one bool");
  return tensor_in(values[0]);
}

bool is_true(const Call& call, const LazyValues& condition) {
  return call.read(condition_in(condition)).to_integers()[0] != 0;
}

const Region& subgraph(const Call& call, std::string_view name) {
  return *call.attribute<Body>(name);
}

LazyValues branch(const Call& call) {
  const bool holds = is_true(call, {call.value(0)});
  return call.run(subgraph(call, holds ? "then_subgraph" : "else_subgraph"), inputs_from(call, 1));
}

/// How many rounds may join the trace. None if they hold loops, whose own would multiply them.
int64_t most_unrolled_rounds(const Region& condition, const Region& body) {
  int64_t steps = 1;
  bool nests = false;
  for (const Region* region : {&condition, &body}) {
    for_each_step(*region, [&](const Step& step) {
      ++steps;
      nests |= step.operation == "WHILE";
    });
  }
  return nests ? 0 : most_unrolled_steps / steps;
}

/// Recurrent layers come as loops that slice by their counter. So a short loop whose count is fixed
/// is unrolled, and its slices become views.
LazyValues loop(const Call& call) {
  const Region& condition = subgraph(call, "condition_subgraph");
  const Region& body = subgraph(call, "body_subgraph");
  LazyValues values = inputs_from(call, 0);
  if (is_traced(call)) {
    const Loop traced{call, condition, body};
    const int64_t most = most_unrolled_rounds(condition, body);
    if (std::optional<LazyValues> results = as_recurrent_layer(traced, values, most))
      return *std::move(results);
    for (int64_t round = 0; round < most; ++round) {
      const std::optional<bool> goes_on = traced.goes_on(values);
      if (!goes_on) break;
      if (!*goes_on) return values;
      values = call.run(body, std::move(values));
    }
  }
  while (is_true(call, call.run_round(condition, values))) {
    values = call.run_round(body, std::move(values));
  }
  return values;
}

/// A composite carries its own definition.
LazyValues composite(const Call& call) {
  return call.run(subgraph(call, "subgraph"), inputs_from(call, 0));
}

}  // namespace

std::optional<bool> Loop::goes_on(const LazyValues& values) const {
  const LazyValues result = call.run(condition, values);
  return is_constant(condition_in(result)) ? std::optional(is_true(call, result)) : std::nullopt;
}

Family control_operators() {
  return {
      {"IF", branch},
      {"STABLEHLO_COMPOSITE", composite},
      {"WHILE", loop},
  };
}

}  // namespace tercel::tflite
