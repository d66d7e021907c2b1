// A node has one result. So an operation's results of each type lie end to end in one node, of
// which each is a view.

#include "tercel/operation.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/tracking.h"
#include "tensor/pending.h"

namespace tercel {

struct Operation::State {
  OperationDefinition definition;
  Fingerprint identity = Fingerprint::unique();
};

namespace {

using Types = std::vector<TensorType>;

/// Calls `visit(index, start, count)` for each result of that type. Returns their total size.
template <class Visit>
int64_t for_each_part(const Types& types, DType dtype, const Visit& visit) {
  int64_t start = 0;
  for (size_t index = 0; index < types.size(); ++index) {
    if (types[index].dtype != dtype) continue;
    const int64_t count = element_count(types[index].shape);
    visit(index, start, count);
    start += count;
  }
  return start;
}

void split(const Tensor& whole, const Types& types, std::vector<Tensor>& parts) {
  for_each_part(types, whole.dtype(), [&](size_t index, int64_t start, int64_t count) {
    const bool is_all = whole.shape() == types[index].shape;
    parts[index] = is_all ? whole : reshape(slice(whole, 0, start, count), types[index].shape);
  });
}

void fill(const OperationDefinition& definition, const Types& types,
          std::span<const Array> operands, const Array& whole) {
  std::vector<Array> results(types.size());
  for_each_part(types, whole.dtype(), [&](size_t index, int64_t start, int64_t /*count*/) {
    results[index] = Array::borrow(whole.dtype(), types[index].shape,
                                   whole.data() + start * size_of(whole.dtype()));
  });
  for (size_t index = 0; index < types.size(); ++index) {
    const auto& [dtype, shape] = types[index];
    if (!results[index].has_value()) results[index] = Array::uninitialized(dtype, shape);
  }
  definition.cpu(operands, results);
}

CustomKernel::Gradient gradient_of(const Operation& operation, const Types& types) {
  if (!operation.definition().gradient) return nullptr;
  return [operation, types](std::span<const Tensor> operands, const Tensor& whole,
                            const Tensor& seed) {
    const bool is_only_node = std::ranges::all_of(
        types, [&](const TensorType& type) { return type.dtype == whole.dtype(); });
    std::vector<Tensor> results =
        is_only_node ? std::vector<Tensor>(types.size()) : operation(operands);
    std::vector<Tensor> seeds;
    for (const auto& [dtype, shape] : types) seeds.push_back(full(dtype, shape, 0));
    split(whole, types, results);
    split(seed, types, seeds);
    return operation.definition().gradient(operands, results, seeds);
  };
}

}  // namespace

Operation::Operation(OperationDefinition definition)
    : state_(std::make_shared<State>(State{std::move(definition)})) {
  const OperationDefinition& given = state_->definition;
  require(!given.name.empty(), "an operation needs a name");
  require(given.shape_rule && given.cpu, "the operation {:?} needs a shape rule and a CPU function",
          given.name);
}

const OperationDefinition& Operation::definition() const { return state_->definition; }

std::vector<Tensor> Operation::operator()(std::span<const Tensor> operands) const {
  const OperationDefinition& given = definition();
  Types operand_types;
  for (const Tensor& x : operands) operand_types.push_back({x.dtype(), x.shape()});
  const Types types = given.shape_rule(operand_types);
  require(!types.empty(), "the shape rule of {:?} gives no result", given.name);

  Fingerprinter identity;
  identity.add(state_->identity);
  for (const auto& [dtype, shape] : types) {
    require(dtype != DType::string, "the operation {:?} cannot give strings", given.name);
    identity.add(dtype).add(shape);
  }
  const auto kernel = std::make_shared<CustomKernel>(CustomKernel{
      given.name, identity.finish(),
      [state = state_, types](std::span<const Array> arrays, const Array& whole, int /*threads*/) {
        fill(state->definition, types, arrays, whole);
      },
      gradient_of(*this, types), given.opencl, given.cuda});
  for (const auto& [dtype, shape] : types) kernel->results.emplace_back(dtype, shape);

  std::vector<Tensor> results(types.size());
  {
    const Deferral deferral;
    for (size_t index = 0; index < types.size(); ++index) {
      if (results[index]) continue;
      const DType dtype = types[index].dtype;
      const int64_t size = for_each_part(types, dtype, [](auto...) {});
      const Shape shape = types.size() == 1 ? types[0].shape : Shape{size};
      split(apply_kernel(kernel, {operands.begin(), operands.end()}, dtype, shape), types, results);
    }
  }
  compute_if_due(results);
  return results;
}

}  // namespace tercel
