#pragma once

#include <unordered_map>
#include <vector>

#include "backends/cpu/plan.h"
#include "backends/cpu/simd/routines.h"
#include "backends/draft.h"
#include "passes/joins.h"

namespace tercel::cpu {

struct Target {
  const Routines* routines;
  int threads;
  bool allows_bf16 = false;
  bool fuses = true;
  bool shares_buffers = true;
};

/// Collects kernels as a schedule is lowered, and makes a plan of them.
class PlanBuilder final : public Draft {
 public:
  PlanBuilder(const Graph& graph, const Schedule& schedule, const Target& target);

  int threads() const { return target_.threads; }
  bool allows_bf16() const { return target_.allows_bf16; }
  bool multiplies_bf16() const { return allows_bf16() && routines().has_bf16_dot; }

  /// A channels-last home for the image `x`: among the channels of a larger one if it is on its way
  /// there.
  View joined_result(const Tensor& x);
  /// Whether some part of the `Concat` node `x` has been given a home in it.
  bool has_joined_parts(const Tensor& x) const;
  /// Whether the homes of its parts are side by side in a larger one that has been begun.
  bool lies_in_a_later_join(const Tensor& x) const;

  CpuPlan::Parts finish() &&;

 private:
  friend class Step;

  void copy(const View& from, const View& to) override;
  void place_constants(CpuPlan::Parts& parts);

  Target target_;
  std::vector<std::optional<Join>> joins_;
  std::unordered_map<int, View> wholes_;  // by the index of their node
  std::vector<Kernel> kernels_;
  int64_t scratch_bytes_ = 0;  // of each worker
  int scratch_workers_ = 0;
};

class Step : DraftStep {
 public:
  explicit Step(PlanBuilder& builder) : DraftStep(builder), builder_(builder) {}

  Place read(const View& view) { return use(view, false); }
  Place write(const View& view) { return use(view, true); }
  /// Room for `count` values, for each of `workers`.
  template <class T = float>
  Scratch scratch(int64_t count, int workers) {
    return scratch_bytes(count * int64_t{sizeof(T)}, workers);
  }

  void emit(std::string_view name, int64_t flops, Kernel kernel);

 private:
  Scratch scratch_bytes(int64_t bytes, int workers);

  PlanBuilder& builder_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace tercel::cpu
