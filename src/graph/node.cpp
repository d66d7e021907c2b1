#include "graph/node.h"

#include <algorithm>

#include "core/elements.h"
#include "core/fail.h"
#include "core/memory_budget.h"
#include "core/recycler.h"
#include "core/shapes.h"
#include "graph/tracking.h"

namespace tercel {
namespace {

const Node& checked(const std::shared_ptr<Node>& node) {
  require(node != nullptr, "an operand is missing");
  return *node;
}

/// Whether `x` can do without arithmetic on its first operand's type.
bool only_moves_or_casts(const Tensor& x) {
  if (const auto* scatter = as<kind::Scatter>(x)) return scatter->merge == Merge::replace;
  if (is(x, BinaryFunction::equal)) return input_of(x).dtype() == DType::string;
  return is_view(x) ||
         is<kind::Cast, kind::Concat, kind::Update, kind::Pad, kind::Gather, kind::Custom>(x);
}

std::shared_ptr<Node> new_node(kind::Any&& kind, std::vector<Tensor>&& inputs, DType dtype,
                               const Shape& shape) {
  if (MemoryBudget::current() == nullptr) [[likely]] {
    constexpr size_t most_kept = 16384;  // 7 MB, and enough to trace and rewrite a large decoder
    return std::allocate_shared<Node>(Recycler<Node, most_kept>(), std::move(kind),
                                      std::move(inputs), dtype, shape);
  }
  // Twice its size, for what the passes keep about it.
  const size_t bytes = 2 * sizeof(Node) + inputs.size() * sizeof(Tensor);
  const auto charged = std::make_shared<std::pair<Charge, Node>>(
      std::piecewise_construct, std::tuple(bytes),
      std::forward_as_tuple(std::move(kind), std::move(inputs), dtype, shape));
  return {charged, &charged->second};
}

Tensor make_any(kind::Any&& kind, std::vector<Tensor>&& inputs, DType dtype, const Shape& shape,
                bool tracked) {
  const DType operand = inputs.empty() ? DType::f32 : inputs[0].dtype();
  Tensor x(new_node(std::move(kind), std::move(inputs), dtype, shape));
  if (operand > DType::boolean && !only_moves_or_casts(x)) refuse_arithmetic(operand);
  if (tracked || std::ranges::any_of(inputs_of(x), is_tracked)) {
    life_of(x).tracked.store(true, std::memory_order_relaxed);
    on_tracked_node(x);
  }
  return x;
}

}  // namespace

Node::Node(kind::Any kind, std::vector<Tensor> inputs, DType dtype, const Shape& shape)
    : kind(std::move(kind)),
      inputs(std::move(inputs)),
      dtype(dtype),
      shape(shape),
      size(element_count(shape)),
      constant(!std::holds_alternative<kind::Input>(this->kind) &&
               std::ranges::all_of(this->inputs, is_constant)) {
  Fingerprinter fingerprinter;
  add_kind(fingerprinter, this->kind);
  fingerprinter.add(dtype).add(shape);
  const auto* leaf = std::get_if<kind::Input>(&this->kind);
  life.unbound = leaf != nullptr && !leaf->value.has_value();
  for (const Tensor& input : this->inputs) {
    fingerprinter.add(identity_of(input));
    life.unbound |= life_of(input).unbound;
  }
  fingerprint = fingerprinter.finish();
}

// The outermost destructor adopts the operands of those that it sets off, so a long chain is freed
// without recursion. Looking at `use_count` instead would not wait for other threads' writes.
Node::~Node() {
  if (inputs.empty()) return;
  thread_local constinit std::vector<Tensor>* adopted = nullptr;
  if (adopted != nullptr) {
    if (adopted->empty()) adopted->swap(inputs);
    std::ranges::move(inputs, std::back_inserter(*adopted));
    return;
  }
  adopted = &inputs;
  while (!inputs.empty()) {
    const Tensor operand = std::move(inputs.back());
    inputs.pop_back();
  }
  adopted = nullptr;
}

Tensor make_node(kind::Any kind, std::vector<Tensor> inputs, DType dtype, const Shape& shape) {
  return make_any(std::move(kind), std::move(inputs), dtype, shape, false);
}

Tensor make_tracked(kind::Any kind, std::vector<Tensor> inputs, DType dtype, const Shape& shape) {
  return make_any(std::move(kind), std::move(inputs), dtype, shape, true);
}

Tensor with_inputs(const Tensor& x, std::vector<Tensor> inputs) {
  return make_node(x.node().kind, std::move(inputs), x.dtype(), x.shape());
}

void add_kind(Fingerprinter& fingerprinter, const kind::Any& kind) {
  fingerprinter.add(static_cast<uint8_t>(kind.index()));
  std::visit(
      [&](const auto& attributes) {
        if constexpr (requires { attributes.fields(); }) fingerprinter.add(attributes.fields());
      },
      kind);
}

DType Tensor::dtype() const { return checked(node_).dtype; }
const Shape& Tensor::shape() const { return checked(node_).shape; }
int64_t Tensor::size() const { return checked(node_).size; }
int64_t Tensor::extent(int64_t axis) const { return shape()[resolve_axis(axis, rank())]; }

}  // namespace tercel
