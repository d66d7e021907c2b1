#pragma once

// What planning is on every device: values in buffers, the kernels that use them, and their report.

#include <string>
#include <unordered_map>
#include <vector>

#include "backends/cpu/constants.h"
#include "backends/home.h"
#include "passes/layout.h"
#include "passes/schedule.h"
#include "tercel/report.h"

namespace tercel {

namespace cpu {
struct Routines;
}

/// A value, as it lies in a buffer.
struct View {
  int buffer = -1;
  DType dtype = DType::f32;
  Layout layout;

  View with(const Layout& other) const { return {buffer, dtype, other}; }
};

/// Such as "[1, 8], [8, 4] -> float32[1, 4]: matmul, add, relu".
std::string label_of(const Group& group);

/// Collects buffers as a schedule is lowered, group by group. A backend adds its kernels.
class Draft {
 public:
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  virtual ~Draft() = default;

  const Graph& graph() const { return graph_; }
  /// The processor's inner loops, which fold the constants for any device.
  const cpu::Routines& routines() const { return routines_; }

  /// Where a value is that has been lowered already.
  const View& view(const Tensor& x) const { return views_[graph_.index_of(x)]; }
  void bind(const Tensor& x, const View& view) { views_[graph_.index_of(x)] = view; }

  /// A new buffer in the arena.
  View temporary(DType dtype, const Layout& dense_layout);
  /// The same, as the home of `x`.
  View result(const Tensor& x, const Axes& order);
  /// The elements of `view`, dense in that order of axes: the view itself, or else a copy.
  View dense(const View& view, const Axes& order);
  View row_major(const View& view) { return dense(view, axis_range(0, view.layout.rank())); }

  /// The folded value that fills the view's buffer, or no tensor if it is not constant.
  const Tensor& constant_behind(const View& view) const { return buffers_[view.buffer].constant; }
  /// A buffer that is made from weights, once, if some kernel reads it.
  View derived(DType dtype, const Layout& layout, cpu::ConstantRecipe recipe);
  const Fingerprint& identity_behind(const View& derived) const {
    return buffers_[derived.buffer].recipe.identity;
  }
  /// As `derived`, for the value of a constant expression, which need not be in the graph.
  View folded(const Tensor& x);

  /// Lowers a group that computes nothing, since it is a view or is empty. False for any other.
  bool lower_if_idle(const Group& group);

  /// Says which group the kernels that follow belong to, for the report.
  void describe(std::string detail) {
    detail_ = std::move(detail);
    first_of_group_ = static_cast<int>(report_.kernels.size());
  }

 protected:
  struct Buffer {
    Home home;
    int64_t bytes = 0;
    Tensor constant;
    cpu::ConstantRecipe recipe;
    int first_kernel = -1;
    int last_kernel = -1;
    int last_writer = -1;
    bool is_streamed = false;
  };

  Draft(const Graph& graph, const Schedule& schedule, const cpu::Routines& routines);

  /// After the last group: sends the results to the caller's arrays, and lays out the arena.
  void place_buffers(bool shares_buffers);
  /// The constants that some kernel reads, in the order of their first use.
  std::vector<Buffer*> used_constants();
  std::vector<Home> homes() const;
  PlanReport& report() { return report_; }

 private:
  friend class DraftStep;

  /// Adds a kernel that copies elements.
  virtual void copy(const View& from, const View& to) = 0;

  int add_buffer(Buffer buffer);
  void place_output(int index);

  const Graph& graph_;
  const cpu::Routines& routines_;
  std::vector<View> views_;
  std::vector<Buffer> buffers_;
  std::vector<int> used_constants_;
  std::unordered_map<Fingerprint, View> copies_;  // by source and order
  PlanReport report_;
  std::string detail_;
  int first_of_group_ = 0;
};

/// One kernel in the making. A kernel can address only what it has declared here, and that is how
/// the lifetimes of buffers are known.
class DraftStep {
 protected:
  explicit DraftStep(Draft& draft) : draft_(draft) { uses_.reserve(8); }

  Place use(const View& view, bool writes);
  /// Enters the kernel in the report.
  KernelReport& record(std::string_view name, int64_t flops);

 private:
  struct Use {
    int buffer;
    bool writes;
  };

  Draft& draft_;
  std::vector<Use> uses_;
  int64_t bytes_ = 0;
};

}  // namespace tercel
