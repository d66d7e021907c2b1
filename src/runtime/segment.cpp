#include "runtime/segment.h"

#include <unordered_map>

#include "runtime/values.h"
#include "tensor/buffers.h"

namespace tercel {
namespace {

/// Adds what a trace knows of a settled value. Gives the tensor, if it is one that holds elements.
const Tensor* add_form(Fingerprinter& forms, const LazyValue& value) {
  const auto* x = std::get_if<Tensor>(&value);
  const bool varies = x != nullptr && !is_constant(*x);
  forms.add(static_cast<uint8_t>(value.index())).add(varies);
  if (varies) {
    forms.add(x->dtype()).add(x->shape());
  } else if (x != nullptr) {
    forms.add(identity_of(*x));
  }
  return varies ? x : nullptr;
}

Tensor without_reshapes(Tensor x) {
  while (is<kind::Reshape>(x)) x = Tensor(input_of(x));
  return x;
}

}  // namespace

Segment::Segment(const Tracer::Piece& piece, Evaluator& evaluator)
    : end_(piece.end), released_(piece.released) {
  Fingerprinter forms;
  std::vector<Tensor> inputs;
  std::unordered_map<Fingerprint, size_t> positions;
  for (const auto& [slot, value] : piece.entries) {
    entries_.push_back(slot);
    if (const Tensor* input = add_form(forms, value)) {
      positions[identity_of(*input)] = inputs.size();
      inputs.push_back(*input);
    }
  }
  forms_ = forms.finish();
  guards_ = Guards(piece.readings, inputs);

  std::vector<Tensor> outputs;
  const auto stand_in = [&](const Tensor& x) {
    if (is_constant(x)) return x;
    const Tensor source = without_reshapes(x);
    const auto [found, is_new] = positions.try_emplace(identity_of(source), positions.size());
    if (is_new) {
      outputs.push_back(source);
      outputs_.push_back(placeholder(source.dtype(), source.shape()));
    }
    sources_.push_back(found->second);
    return placeholder(x.dtype(), x.shape());
  };
  for (const auto& [slot, value] : piece.exits)
    exits_.push_back({slot, with_tensors(value, stand_in)});
  if (!outputs.empty()) plan_ = evaluator.compile(Graph(std::move(inputs), std::move(outputs)));
}

std::optional<Fingerprint> Segment::departure(std::span<const LazyValue> slots,
                                              std::vector<Array>& inputs) const {
  inputs.clear();
  Fingerprinter fingerprinter;
  for (const Slot slot : entries_) {
    if (const Tensor* input = add_form(fingerprinter, slots[slot]))
      inputs.push_back(as<kind::Input>(*input)->value);
  }
  const Fingerprint forms = fingerprinter.finish();
  return forms == forms_ ? guards_.departure(inputs) : forms;
}

void Segment::add_outputs(std::vector<Array>& arrays, gpu::Device* home) const {
  for (const Tensor& x : outputs_) {
    arrays.push_back(
        allocate_elements(memory_for(home, x.dtype(), x.shape()), x.dtype(), x.shape()));
  }
}

void Segment::finish(std::span<const Array> arrays, std::span<LazyValue> slots) const {
  for (const Slot slot : released_) slots[slot] = {};
  auto source = sources_.begin();
  const auto filled = [&](const Tensor& x) {
    return is_constant(x) ? x : data(arrays[*source++].reshaped(x.shape()));
  };
  for (const auto& [slot, value] : exits_) slots[slot] = with_tensors(value, filled);
}

int64_t Segment::footprint() const {
  const size_t own = sizeof *this + (outputs_.size() + exits_.size()) * sizeof(Node);
  return static_cast<int64_t>(own) + (plan_ ? plan_->footprint() : 0);
}

}  // namespace tercel
