#include <cmath>

#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "formats/tensorflow/operators/loops.h"
#include "formats/tensorflow/operators/tensor_list.h"

namespace tercel::tensorflow {
namespace {

/// As in Python, a tensor with axes is true unless it is empty.
bool is_true(const Call& call, const Tensor& x) {
  return x.rank() > 0 ? x.size() > 0 : call.read(cast(x, DType::boolean)).values<bool>()[0];
}

LazyValues run_branch(const Call& call, int64_t number) {
  return call.run(*call.attribute<Body>(fmt::format("branch {}", number)));
}

LazyValues either(const Call& call) {
  return run_branch(call, is_true(call, call.input(0)) ? 1 : 0);
}

LazyValues one_of(const Call& call) {
  const int64_t number = integer_input(call, 0);
  const int64_t count = call.attribute<int64_t>("branch_count");
  return run_branch(call, number >= 0 && number < count ? number : count - 1);
}

LazyValues repeat(const Call& call) {
  const Loop loop(call);
  if (std::optional<LazyValues> results = as_recurrent_layer(call, loop))
    return *std::move(results);
  call.run_each_time();
  LazyValues variables = loop.initial;
  while (is_true(call, tensor_in(call.run_round(loop.condition, loop.changing(variables))[0]))) {
    LazyValues results = call.run_round(loop.body, loop.changing(variables));
    auto next = results.begin();
    for (size_t i = 0; i < variables.size(); ++i) {
      if (loop.roles[i] == Role::carried) variables[i] = std::move(*next++);
      if (loop.roles[i] != Role::written) continue;
      const int64_t index = call.read(reshape(tensor_in(*next++), {})).to_integers()[0];
      variables[i] = TensorList(call, variables[i]).with_item(index, tensor_in(*next++)).value();
    }
  }
  return variables;
}

Tensor check_numbers(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor flat = reshape(x, {x.size()});
  require(x.size() == 0 || is_true(call, min(less(abs(flat), HUGE_VAL), {0})),
          "{}: a number is not finite", call.attribute("message", std::string()));
  return x;
}

}  // namespace

Loop::Loop(const Call& call)
    : condition(*call.attribute<Body>("cond")), body(*call.attribute<Body>("body")) {
  for (const int64_t role : call.attribute<Integers>("roles")) {
    const auto variable = static_cast<int>(roles.size());
    initial.push_back(call.has_input(variable) ? call.value(variable) : LazyValue());
    roles.push_back(static_cast<Role>(role));
  }
}

LazyValues Loop::changing(const LazyValues& variables) const {
  LazyValues values;
  values.reserve(variables.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    if (roles[i] != Role::fixed) values.push_back(variables[i]);
  }
  return values;
}

Family control_operators() {
  return {
      {"Case", one_of},          {"CheckNumerics", check_numbers}, {"If", either},
      {"StatelessCase", one_of}, {"StatelessIf", either},          {"StatelessWhile", repeat},
      {"While", repeat},
  };
}

}  // namespace tercel::tensorflow
