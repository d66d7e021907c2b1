#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "backends/cpu/constants.h"
#include "backends/cpu/plan.h"
#include "backends/cpu/simd/routines.h"
#include "passes/joins.h"
#include "passes/layout.h"
#include "passes/schedule.h"

namespace tercel::cpu {

/// A value, as it lies in a buffer.
struct View {
  int buffer = -1;
  DType dtype = DType::f32;
  Layout layout;

  View with(const Layout& other) const { return {buffer, dtype, other}; }
};

struct Target {
  const Routines* routines;
  int threads;
  bool allows_bf16 = false;
  bool fuses = true;
  bool shares_buffers = true;
};

/// Collects buffers and kernels as a schedule is lowered, group by group, and makes a plan of them.
class PlanBuilder {
 public:
  PlanBuilder(const Graph& graph, const Schedule& schedule, const Target& target);

  const Graph& graph() const { return graph_; }
  const Routines& routines() const { return *target_.routines; }
  int threads() const { return target_.threads; }
  bool allows_bf16() const { return target_.allows_bf16; }
  bool multiplies_bf16() const { return allows_bf16() && routines().has_bf16_dot; }

  /// Where a value is that has been lowered already.
  const View& view(const Tensor& x) const { return views_[graph_.index_of(x)]; }
  void bind(const Tensor& x, const View& view) { views_[graph_.index_of(x)] = view; }

  /// A new buffer in the arena.
  View temporary(DType dtype, const Layout& dense_layout);
  /// The same, as the home of `x`.
  View result(const Tensor& x, const Axes& order);
  /// A channels-last home for the image `x`: among the channels of a larger one if it is on its way
  /// there.
  View joined_result(const Tensor& x);
  /// Whether some part of the `Concat` node `x` has been given a home in it.
  bool has_joined_parts(const Tensor& x) const;
  /// The elements of `view`, dense in that order of axes: the view itself, or else a copy.
  View dense(const View& view, const Axes& order);
  View row_major(const View& view) { return dense(view, axis_range(0, view.layout.rank())); }

  /// The folded value that fills the view's buffer, or no tensor if it is not constant.
  const Tensor& constant_behind(const View& view) const { return buffers_[view.buffer].constant; }
  /// A buffer that is made from weights, once, if some kernel reads it.
  View derived(DType dtype, const Layout& layout, ConstantRecipe recipe);
  /// The same for the value of a constant expression, which need not be in the graph.
  View folded(const Tensor& x);

  /// Says which group the kernels that follow belong to, for the report.
  void describe(std::string detail) {
    detail_ = std::move(detail);
    first_of_group_ = static_cast<int>(kernels_.size());
  }

  CpuPlan::Parts finish() &&;

 private:
  friend class Step;

  struct Buffer {
    Home home;
    int64_t bytes = 0;
    Tensor constant;
    ConstantRecipe recipe;
    int first_kernel = -1;
    int last_kernel = -1;
    int last_writer = -1;
    bool is_streamed = false;
  };

  int add_buffer(Buffer buffer);

  void place_output(int index);
  void place_constants(CpuPlan::Parts& parts);

  const Graph& graph_;
  Target target_;
  std::vector<View> views_;
  std::vector<std::optional<Join>> joins_;
  std::unordered_map<int, View> wholes_;  // by the index of their node
  std::vector<Buffer> buffers_;
  std::vector<int> used_constants_;               // in the order of their first use
  std::unordered_map<Fingerprint, View> copies_;  // by source and order
  std::vector<Kernel> kernels_;
  PlanReport report_;
  std::string detail_;
  int first_of_group_ = 0;
  int64_t scratch_bytes_ = 0;  // of each worker
  int scratch_workers_ = 0;
};

/// One kernel in the making. A kernel can address only what it has declared here, and that is how
/// the lifetimes of buffers are known.
class Step {
 public:
  explicit Step(PlanBuilder& builder) : builder_(builder) { uses_.reserve(8); }

  Place read(const View& view) { return use(view, false); }
  Place write(const View& view) { return use(view, true); }
  /// Room for `count` values, for each of `workers`.
  template <class T = float>
  Scratch scratch(int64_t count, int workers) {
    return scratch_bytes(count * int64_t{sizeof(T)}, workers);
  }

  void emit(std::string_view name, int64_t flops, Kernel kernel);

 private:
  Place use(const View& view, bool writes);
  Scratch scratch_bytes(int64_t bytes, int workers);

  struct Use {
    int buffer;
    bool writes;
  };

  PlanBuilder& builder_;
  std::vector<Use> uses_;
  int64_t scratch_bytes_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace tercel::cpu
