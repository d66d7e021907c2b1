#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "backends/gpu/plan_builder.h"

namespace tercel::gpu {

/// One command in the making: as a rule a kernel, whose parameters are declared here and whose body
/// is in the language of source/prelude.h.
///
/// Sizes are parameters, so a kernel is compiled once for all shapes. A declaration gives the
/// parameter's name, which is made up if none is asked for.
class Step : DraftStep {
 public:
  explicit Step(PlanBuilder& builder) : DraftStep(builder), builder_(builder) {}

  PlanBuilder& builder() const { return builder_; }

  /// A pointer to the view's element at position 0, of `type_name(view.dtype)`. A buffer starts on
  /// a multiple of 16 bytes on CUDA, and only of its element's size on OpenCL.
  std::string read(const View& view, std::string_view name = {}) {
    return pointer(view, name, false);
  }
  std::string write(const View& view, std::string_view name = {}) {
    return pointer(view, name, true);
  }
  /// An `Index`.
  std::string number(int64_t value, std::string_view name = {});
  /// The one element of an array in host memory.
  std::string value(const Array& element, std::string_view name = {});

  /// For layouts of one shape, the offsets of the element that comes `index`-th in row-major order.
  std::vector<std::string> offsets(std::vector<Layout> layouts, std::string_view index);
  std::string offset(const Layout& layout, std::string_view index) {
    return offsets({layout}, index).front();
  }

  /// Statements that turn the i64 `variable` into a position on an axis of that length, where it
  /// may count from the end. If it is out of range it becomes 0, and the run ends in an error.
  std::string resolve_index(std::string_view variable, int64_t extent);

  /// What "$name" stands for, in the body and in other definitions.
  void define(std::string_view name, std::string_view text);
  void define(std::string_view name, int64_t literal) { define(name, std::to_string(literal)); }
  /// Functions and macros that go before the kernel.
  void add_helpers(std::string_view text) { helpers_ += text; }

  void launch(std::string_view name, int64_t flops, Grid grid, std::string_view body);
  /// Runs the body once for each `i` below `count`.
  void launch_each(std::string_view name, int64_t flops, int64_t count, std::string_view body);

  /// For a command that is no generated kernel: where a view will be, for `Frame::at`.
  Place place(const View& view, bool writes) { return use(view, writes); }
  /// Gives its entry in the report.
  KernelReport& call(std::string_view name, int64_t flops, Command command);

 private:
  struct Parameter {
    std::string type;
    std::string name;
  };

  std::string pointer(const View& view, std::string_view name, bool writes);
  std::string name_or_new(std::string_view name, char letter);
  void expand(std::string_view text, std::string& source) const;

  PlanBuilder& builder_;
  std::vector<Parameter> pointers_;
  std::vector<Place> places_;
  std::vector<Parameter> values_;
  std::vector<Scalar> scalars_;  // an `Index` has no size until the launch
  std::map<std::string, std::string, std::less<>> definitions_;
  std::string helpers_;
  int64_t largest_index_ = 0;
  int names_ = 0;
};

}  // namespace tercel::gpu
