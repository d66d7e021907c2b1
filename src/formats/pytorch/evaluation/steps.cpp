#include "formats/pytorch/evaluation/steps.h"

#include "formats/pytorch/operators/common.h"
#include "graph/node.h"
#include "ops/slicing.h"

namespace tercel::pytorch {
namespace {

// A loop over shapes is part of a plan up to here. Beyond, making the plan would cost more than
// going round by round.
constexpr int most_traced_rounds = 64;

LazyValue result_of(const Operation& operation, const Arguments& arguments) {
  const Overload& overload = *operation.binding->overload;
  if (operation.by_parts) {
    const auto of_part = [&](const Tensor& x) {
      return tensor_in(results_of(overload, arguments.with_self(x))[0]);
    };
    return with_tensors(arguments.call().value(0), of_part);
  }
  LazyValue result = std::move(results_of(overload, arguments)[0]);
  if (!operation.item) return result;
  const Sequence& list = sequence_in(result);
  return list.items()[ops::resolve_position(*operation.item, list.size())];
}

LazyValues run_task(const Call& call) {
  const auto& [operation, mode] = call.once([] { return Task(); });
  const Arguments arguments(*operation.binding, &call);
  if (mode == Mode::plain && !operation.by_parts)
    return results_of(*operation.binding->overload, arguments);
  const LazyValue result = result_of(operation, arguments);
  if (mode == Mode::plain || !std::holds_alternative<Tensor>(result)) return {result};

  const Tensor& self = call.input(0);
  const Tensor& x = tensor_in(result);
  if (mode == Mode::in_place) {
    require(x.shape() == self.shape(), "its result of {} does not fit in place", x.shape());
    return {cast(x, self.dtype())};
  }
  const Tensor& last = call.input(call.input_count() - 1);
  const bool is_copy = x.dtype() != self.dtype();
  if (mode == Mode::renew) return {is_copy ? last : x};
  const auto view = [&](const Tensor& base) {
    return tensor_in(result_of(operation, arguments.with_self(base)));
  };
  return {is_copy ? self : written_through(self, view, last)};
}

bool is_true(const Call& call, const LazyValue& condition) {
  const Tensor& x = tensor_in(condition);
  require(x.size() == 1, "a condition is one number, not {}", x.shape());
  return call.read(x).to_doubles()[0] != 0;
}

LazyValues run_branch(const Call& call) {
  return call.run(*call.attribute<Body>(is_true(call, call.value(0)) ? "body" : "otherwise"));
}

LazyValues run_loop(const Call& call) {
  const Region& body = *call.attribute<Body>("body");
  const bool is_traced = is_constant(call.result(Array::zeros(DType::boolean, {})));
  LazyValue condition = call.value(0);
  LazyValues carried;
  for (int i = 1; i < call.input_count(); ++i) carried.push_back(call.value(i));
  for (int64_t round = 0; is_true(call, condition); ++round) {
    const bool unrolls =
        is_traced && round < most_traced_rounds && is_constant(tensor_in(condition));
    carried =
        unrolls ? call.run(body, std::move(carried)) : call.run_round(body, std::move(carried));
    condition = std::move(carried.back());
    carried.pop_back();
  }
  return carried;
}

Tensors run_unpack(const Call& call) {
  const Sequence& list = sequence_in(call.value(0));
  require(list.size() == call.output_count(), "the model expects {} items, not {}",
          call.output_count(), list.size());
  return {list.items().begin(), list.items().end()};
}

LazyValues give_first(const Call& call) {
  return {call.has_input(0) ? call.value(0) : LazyValue()};
}

LazyValues refuse_doubt(const Call&) {
  fail(
      ErrorCode::unsupported,
      "the model reads a tensor after it wrote to another in place, and Tercel cannot tell whether "
      "the two share memory; clone() the one that is written to");
}

}  // namespace

LazyValues results_of(const Overload& overload, const Arguments& arguments) {
  const Row& row = overload.row;
  if (const auto* one = std::get_if<Row::One>(&row.function)) return {(*one)(arguments)};
  if (const auto* list = std::get_if<Row::List>(&row.function)) return {(*list)(arguments)};
  Tensors many = std::get<Row::Many>(row.function)(arguments);
  if (tuple_size(row.gives) > 0) return {many.begin(), many.end()};
  return {Sequence(std::move(many))};
}

const Operator steps::task{"task", run_task};
const Operator steps::branch{"if", run_branch};
const Operator steps::loop{"loop", run_loop};
const Operator steps::unpack{"unpack", run_unpack};
const Operator steps::first_operand{"identity", give_first};
const Operator steps::doubt{"read", refuse_doubt};

}  // namespace tercel::pytorch
