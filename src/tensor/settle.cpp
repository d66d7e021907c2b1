#include "tensor/settle.h"

#include "core/fail.h"
#include "graph/numbers.h"
#include "tensor/ancestry.h"
#include "tensor/buffers.h"
#include "tensor/clock.h"
#include "tensor/devices.h"
#include "tensor/planning.h"

namespace tercel {
namespace {

/// What becomes of an entry of a walk.
struct Fate {
  bool is_root = false;
  int chain = 0;          ///< How many operations it would take to compute again.
  bool lasts = false;     ///< It will be used again, and is worth keeping.
  bool wanted = false;    ///< Its elements are needed.
  bool keeps = false;     ///< It has them afterwards.
  bool drops = false;     ///< And no operands.
  bool survives = false;  ///< It is alive afterwards.
  bool traced = false;    ///< Its ancestors are those of a node that keeps its elements.
  const Array* elements = nullptr;
  Ancestry::Shared ancestors;
};

bool shares_elements(const Tensor& x) { return !is_constant(x) && is<kind::Reshape>(x); }

/// These views cost nothing when they are next used, provided that their operand is there.
bool is_free_view(const Tensor& x) { return is<kind::Transpose, kind::Broadcast>(x); }

/// Notes which held entries are worth their memory. A short elementwise chain on what will be there
/// anyway is not, the first time: it is most likely a temporary, and storing it would end a fusion.
void find_lasting(const Walk& walk, std::span<Fate> fates) {
  constexpr int longest_chain = 32;
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    const Life& life = life_of(x);
    Fate& fate = fates[position];
    if (fate.is_root || walk.operands(position).empty() || is_constant(x)) continue;
    int chain = 0;
    for (const int operand : walk.operands(position)) chain = std::max(chain, fates[operand].chain);
    if (life.detached || life.after_gradient || is_move(x)) {
      chain = longest_chain;
    } else if (!is_free_view(x) && !is<kind::Reshape>(x)) {
      const bool was_passed = life.pending_since.load(std::memory_order_relaxed) > life.born;
      chain = (is_elementwise(x) || is_view(x)) && !was_passed ? chain + 1 : longest_chain;
    }
    fate.lasts = walk[position].held && is_tracked(x) && chain >= longest_chain;
    fate.chain = fate.lasts ? 0 : chain;
  }
}

/// Chooses the entries that are wanted, and gives those of them that a plan must compute.
std::vector<int> choose_outputs(const Walk& walk, std::span<Fate> fates) {
  for (const int root : walk.roots()) fates[root].is_root = fates[root].wanted = true;
  find_lasting(walk, fates);
  std::vector<int> outputs;
  for (int position = walk.size() - 1; position >= 0; --position) {
    const Tensor& x = walk.tensor(position);
    Fate& fate = fates[position];
    fate.elements = walk[position].elements;
    if (fate.elements != nullptr || walk.is_input(position)) continue;
    if (fate.lasts && !fate.wanted && is_free_view(x)) {
      fates[walk.operands(position)[0]].lasts = true;
      continue;
    }
    fate.wanted |= fate.lasts && !is_constant(x);
    if (!fate.wanted) continue;
    if (shares_elements(x)) {
      fates[walk.operands(position)[0]].wanted = true;
    } else if (!is<kind::Constant>(x)) {
      outputs.push_back(position);
    }
  }
  return outputs;
}

class Evaluation {
 public:
  explicit Evaluation(std::span<const Tensor> roots) : walk_(roots), fates_(walk_.size()) {}

  std::vector<Array> finish(bool all_keep) && {
    compute_elements();
    std::vector<Array> results;
    results.reserve(walk_.roots().size());
    for (const int root : walk_.roots()) results.push_back(*fates_[root].elements);
    const GraphLock lock;
    decide_fates(all_keep);
    trace_ancestors();
    for (int position = 0; position < walk_.size(); ++position) apply_fate(position);
    return results;
  }

 private:
  void compute_elements() {
    const std::vector<int> outputs = choose_outputs(walk_, fates_);
    arrays_.reserve(std::ranges::count(fates_, true, &Fate::wanted));
    for (const int output : outputs) {
      const Tensor& x = walk_.tensor(output);
      fates_[output].elements = &arrays_.emplace_back(
          allocate_elements(gpu_numbered(life_of(x).device), x.dtype(), x.shape()));
      advance_clock(ticks_for(byte_size(x)));
    }
    if (!outputs.empty()) {
      const BoundPlan bound = find_plan(walk_, outputs);
      run_plan(*bound.plan, bound.inputs, arrays_);
    }
    for (int position = 0; position < walk_.size(); ++position) {
      Fate& fate = fates_[position];
      if (!fate.wanted || fate.elements != nullptr) continue;
      const Tensor& x = walk_.tensor(position);
      Array& elements = arrays_.emplace_back(
          shares_elements(x) ? fates_[walk_.operands(position)[0]].elements->reshaped(x.shape())
                             : as<kind::Constant>(x)->weight->load());
      if (is_move(x)) elements = moved_to(gpu_numbered(life_of(x).device), elements);
      fate.elements = &elements;
    }
  }

  void decide_fates(bool all_keep) {
    // Reading a gradient leaves the history that it was taken of, for the next row of a Jacobian.
    const bool reads_gradients = std::ranges::all_of(
        walk_.roots(), [&](int root) { return life_of(walk_.tensor(root)).is_gradient; });
    for (int position = walk_.size() - 1; position >= 0; --position) {
      const Tensor& x = walk_.tensor(position);
      const Life& life = life_of(x);
      Fate& fate = fates_[position];
      fate.survives |= fate.is_root || walk_[position].held;
      // Another thread may have computed it meanwhile, or be looking at its operands.
      fate.keeps = fate.wanted && fate.survives && known_elements(x) == nullptr &&
                   (is_tracked(x) || (all_keep && fate.is_root));
      const bool needs_history =
          life.recorded || (reads_gradients && life.differentiated && !fate.is_root);
      fate.drops = fate.keeps && is_tracked(x) && !is_constant(x) && life.walks == 1 &&
                   (!needs_history || life.detached);
      fate.traced = (fate.traced || fate.keeps) && is_float(x.node().dtype) && !is_shared_number(x);
      for (const int operand : walk_.operands(position)) {
        fates_[operand].survives |= fate.survives && !fate.drops;
        fates_[operand].traced |= fate.traced && !life.detached;
      }
    }
  }

  void trace_ancestors() {
    for (int position = 0; position < walk_.size(); ++position) {
      const Life& life = life_of(walk_.tensor(position));
      Fate& fate = fates_[position];
      if (!fate.traced || life.detached) continue;
      fate.ancestors = life.ancestors;
      for (const int operand : walk_.operands(position)) {
        if (!fates_[operand].traced) continue;
        fate.ancestors = Ancestry::merged(fate.ancestors, fates_[operand].ancestors);
        if (fates_[operand].survives) {
          fate.ancestors = Ancestry::with(fate.ancestors, walk_.tensor(operand));
        }
      }
    }
  }

  void apply_fate(int position) {
    const Fate& fate = fates_[position];
    if (!fate.survives) return;
    Node& node = *Node::pointer_of(walk_.tensor(position));
    Life& life = node.life;
    if (!fate.keeps) {
      // Later than its birth, which tells the next evaluation that it has been passed once.
      if (life.pending_since != 0) life.pending_since = read_clock();
      return;
    }
    life.pending_since.store(0, std::memory_order_relaxed);
    life.ancestors = fate.ancestors;
    if (fate.drops) {
      if (auto* custom = std::get_if<kind::Custom>(&node.kind)) kernels_.push_back(custom->kernel);
      node.kind = kind::Input{node.fingerprint, *fate.elements};
      dropped_.push_back(std::exchange(node.inputs, {}));
    } else {
      life.computed = data(*fate.elements);
      // What is built on it from now on can settle.
      if (!node.constant) life.tracked = true;
    }
  }

  // These go last: the walk points into them, and freeing them may run a user's code.
  std::vector<std::vector<Tensor>> dropped_;
  std::vector<std::shared_ptr<const CustomKernel>> kernels_;

  Walk walk_;
  std::vector<Fate> fates_;
  std::vector<Array> arrays_;
};

}  // namespace

std::vector<Array> settle(std::span<const Tensor> roots, bool all_keep) {
  return Evaluation(roots).finish(all_keep);
}

bool share_slice(const Tensor& x) {
  const auto* slice = as<kind::Slice>(x);
  // With at most half, slices of slices cannot make a long chain of owners.
  if (slice == nullptr || slice->step != 1 || x.size() == 0 || 2 * x.size() > input_of(x).size() ||
      element_count(x.shape().range(0, slice->axis)) != 1) {
    return false;
  }
  const Array* whole = [&] {
    const GraphLock lock;
    return known_elements(input_of(x));
  }();
  if (whole == nullptr) return false;
  const int64_t skipped = slice->start * (byte_size(x) / x.extent(slice->axis));
  Life& life = life_of(x);
  Array part;
  if (is_on_gpu(*whole)) {
    // A copy, since kernels may count on an array's alignment.
    part = allocate_elements(holder_of(*whole), x.dtype(), x.shape());
    copy_elements(*whole, part, skipped);
  } else {
    part = Array::borrow(x.dtype(), x.shape(), whole->data() + skipped,
                         std::make_shared<const Array>(*whole));
  }
  const GraphLock lock;
  life.computed = data(std::move(part));
  if (is_float(x.dtype()))
    life.ancestors = Ancestry::with(life_of(input_of(x)).ancestors, input_of(x));
  return true;
}

std::vector<int> outputs_for(const Walk& walk) {
  std::vector<Fate> fates(walk.size());
  return choose_outputs(walk, fates);
}

void require_bound(const Tensor& x) {
  require(static_cast<bool>(x), "a tensor is missing");
  if (!life_of(x).unbound) return;
  require(!is_tracked(x),
          "a {} {} tensor has no elements: it depends on a placeholder, or on an argument, a "
          "variable or a random draw of a function that is or was being traced for compile",
          x.dtype(), x.shape());
  fail(ErrorCode::bad_input, "a {} {} tensor has no elements: it depends on a placeholder",
       x.dtype(), x.shape());
}

}  // namespace tercel
