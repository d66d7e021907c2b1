#include "tercel/grad.h"

#include <algorithm>
#include <unordered_map>

#include "core/fail.h"
#include "gradients/rules.h"
#include "graph/tracking.h"
#include "tensor/ancestry.h"
#include "tensor/clock.h"
#include "tensor/devices.h"
#include "tensor/pending.h"
#include "tensor/walk.h"
#include "tercel/creation.h"
#include "tercel/modes.h"

namespace tercel {
namespace {

/// Whether a gradient could pass through `x` to a source, of which the oldest was born then.
bool passes_gradient(const Tensor& x, uint64_t oldest) {
  const Life& life = life_of(x);
  return is_float(x.dtype()) && !life.detached && (life.born < first_tick || life.born > oldest);
}

uint64_t oldest_birth(std::span<const Tensor> sources) {
  const GraphLock lock;
  uint64_t oldest = read_clock();
  for (const Tensor& source : sources) oldest = std::min(oldest, life_of(source).born);
  return oldest;
}

void require_history(const Walk& walk, std::span<const Tensor> sources) {
  const GraphLock lock;
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    const Ancestry* dropped = life_of(x).ancestors.get();
    if (dropped == nullptr || !is<kind::Input>(x) || !is_float(x.dtype())) continue;
    for (size_t index = 0; index < sources.size(); ++index) {
      require(!dropped->may_hold(sources[index]),
              "grad needs history that was dropped: a {} {} on the way has been computed, and may "
              "depend on source {}. Call grad before computing it, make it under record(), or "
              "detach it if no gradient is meant to pass",
              x.dtype(), x.shape(), index);
    }
  }
}

using Positions = std::unordered_map<const Node*, int>;

/// For each entry, whether it is a source or leads to one. Fills in the sources' positions.
std::vector<bool> find_paths(const Walk& walk, Positions& sources) {
  std::vector<bool> leads(walk.size());
  const GraphLock lock;
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    const auto source = walk[position].held ? sources.find(&x.node()) : sources.end();
    if (source != sources.end()) source->second = position;
    const bool passes = std::ranges::any_of(walk.operands(position),
                                            [&](int operand) -> bool { return leads[operand]; });
    life_of(x).differentiated |= passes;
    leads[position] = passes || (source != sources.end() && is_float(x.dtype()));
  }
  return leads;
}

std::vector<Tensor> custom_gradients(const Tensor& x, const Tensor& seed) {
  const CustomKernel& kernel = *as<kind::Custom>(x)->kernel;
  if (!kernel.gradient) {
    fail(ErrorCode::unsupported, "the operation {:?} has no gradient", kernel.name);
  }
  const std::vector<Tensor>& operands = inputs_of(x);
  std::vector<Tensor> gradients = kernel.gradient(operands, x, seed);
  require(gradients.size() == operands.size(),
          "the gradient of {:?} gives {} tensors for {} operands", kernel.name, gradients.size(),
          operands.size());
  for (size_t index = 0; index < operands.size(); ++index) {
    const Tensor& given = gradients[index];
    const Tensor& operand = operands[index];
    if (!given || !is_float(operand.dtype())) continue;
    require(given.dtype() == operand.dtype() && given.shape() == operand.shape(),
            "the gradient of {:?} gives {} {} for operand {}, which is {} {}", kernel.name,
            given.dtype(), given.shape(), index, operand.dtype(), operand.shape());
  }
  return gradients;
}

/// Carries the gradient of the walk's root back to each entry that `leads` to a source.
void propagate(const Walk& walk, const std::vector<bool>& leads, std::vector<Tensor>& gradients) {
  for (int position = walk.size() - 1; position >= 0; --position) {
    const std::span<const int> operands = walk.operands(position);
    const auto is_wanted = [&](int operand) -> bool { return leads[operand]; };
    if (!gradients[position] || std::ranges::none_of(operands, is_wanted)) continue;
    const auto wanted = std::make_unique<bool[]>(operands.size());
    std::ranges::transform(operands, wanted.get(), is_wanted);
    const Tensor& x = walk.tensor(position);
    std::vector<Tensor> shares =
        is<kind::Custom>(x)
            ? custom_gradients(x, gradients[position])
            : operand_gradients(x, x, gradients[position], {wanted.get(), operands.size()});
    for (size_t index = 0; index < operands.size(); ++index) {
      if (!wanted[index] || !shares[index]) continue;
      Tensor& total = gradients[operands[index]];
      total = add_gradients(total,
                            moved_to(life_of(walk.tensor(operands[index])).device, shares[index]));
    }
  }
}

// A constant seed would give constant gradients. Those never settle, and would build into plans
// the numbers that scale a loss.
Tensor default_seed(const Tensor& y) {
  return life_of(y).unbound ? full(y.dtype(), y.shape(), 1)
                            : ones(y.dtype(), y.shape(), device_of(y));
}

std::vector<Tensor> build_gradients(const Tensor& y, std::span<const Tensor> sources,
                                    const Tensor& seed) {
  const Deferral deferral;
  const Walk walk({&y, 1}, passes_gradient, oldest_birth(sources));
  require_history(walk, sources);

  Positions positions;
  for (const Tensor& source : sources) positions[&source.node()] = -1;
  const std::vector<bool> leads = find_paths(walk, positions);
  std::vector<Tensor> gradients(walk.size());
  gradients.back() = moved_to(life_of(y).device, seed ? alias(seed) : default_seed(y));
  propagate(walk, leads, gradients);

  std::vector<Tensor> results(sources.size());
  for (size_t index = 0; index < sources.size(); ++index) {
    const int position = positions[&sources[index].node()];
    if (position < 0 || !gradients[position]) continue;
    // Each is a node of its own, since it may become a source.
    results[index] = alias(gradients[position]);
    life_of(results[index]).is_gradient = life_of(results[index]).after_gradient = true;
  }
  return results;
}

}  // namespace

std::vector<Tensor> grad(const Tensor& y, std::span<const Tensor> sources, const Tensor& seed) {
  require(static_cast<bool>(y), "grad needs a tensor to differentiate");
  require(is_float(y.dtype()), "grad differentiates floats, not {}", y.dtype());
  if (seed) {
    require(seed.dtype() == y.dtype() && seed.shape() == y.shape(),
            "a seed of {} {} does not fit a result of {} {}", seed.dtype(), seed.shape(), y.dtype(),
            y.shape());
  }
  for (size_t index = 0; index < sources.size(); ++index) {
    require(static_cast<bool>(sources[index]), "source {} of grad is missing", index);
    require(!life_of(sources[index]).bypassed,
            "source {} of grad is a view of `data` or of a constant, and has been merged with a "
            "later view; start from tensor() instead",
            index);
  }
  std::vector<Tensor> gradients = build_gradients(y, sources, seed);
  end_earlier_steps(sources);
  if (modes().eager) compute_if_due(gradients);
  return gradients;
}

Tensor grad(const Tensor& y, const Tensor& source, const Tensor& seed) {
  return std::move(grad(y, std::span(&source, 1), seed).front());
}

ValueAndGrad value_and_grad(const std::function<Tensor(std::span<const Tensor>)>& function,
                            std::span<const Tensor> arguments) {
  std::vector<Tensor> sources;
  Tensor value;
  {
    const ModeScope recording = record();
    // Nodes of their own, in case the function also reaches an argument by another way.
    std::ranges::transform(arguments, std::back_inserter(sources), alias);
    value = function(sources);
  }
  std::vector<Tensor> gradients = grad(value, sources);
  // Unless the caller is recording, this one lets the history go when it is computed.
  return {alias(value), std::move(gradients)};
}

}  // namespace tercel
