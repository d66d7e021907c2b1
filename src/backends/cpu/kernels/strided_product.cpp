#include "backends/cpu/kernels/strided_product.h"

#include <algorithm>
#include <optional>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/split.h"
#include "core/denormals.h"

namespace tercel::cpu {
namespace {

// A panel of B this deep takes 32 KB at most, and the sums are stored for 2% of the time.
constexpr int64_t block_depth = 128;
// A task's share of C takes at most 256 KB, and stays in L2.
constexpr int64_t most_task_sums = 64 << 10;

/// Threads take parts of the depth, which as a rule they have just written themselves, and their
/// sums are then added up. A large C is shared out by rows instead.
class StridedKernel {
 public:
  StridedKernel(PlanBuilder& builder, Step& step, const StridedProduct& product, const Group& group)
      : routines_(&builder.routines()),
        a_(step.read(product.a)),
        b_(step.read(product.b)),
        c_(step.write(product.c)),
        epilogue_(builder, step, group, {0, 1}),
        rows_(element_count(product.a_rows.shape)),
        columns_(product.columns),
        groups_(product.groups),
        a_group_stride_(product.a_group_stride),
        b_step_(product.b_step),
        multiply_(routines_->multiply_strided),
        c_rows_(evenly_spaced(rows_, width())) {
    if (columns_ == 1 && a_group_stride_ == 1 && groups_ > 1) {
      std::swap(columns_, groups_);
      multiply_ = routines_->multiply_by_column;
    }
    for (int64_t row = 0; row < rows_; ++row) {
      a_rows_.push_back(offset_of(row, product.a_rows.shape, product.a_rows.strides));
    }
    cut_depth(collapsed(product.a_depth));

    const int64_t sums = rows_ * width();
    const int64_t cycles = element_count(product.a_depth.shape) * sums / 16;
    workers_ = static_cast<int>(
        std::min<int64_t>(builder.threads(), task_count(builder.threads(), cycles)));
    const int64_t blocks = std::ssize(blocks_);
    const bool splits_depth = blocks >= 4 * int64_t{workers_} && sums <= 2 * most_task_sums;
    depth_parts_ = splits_depth ? workers_ : 1;
    const int64_t row_parts = round_up(ceil_div(sums, most_task_sums), workers_ / depth_parts_);
    row_parts_ = std::min(row_parts, ceil_div(rows_, tile_rows));
    if (depth_parts_ > 1) {
      partial_ = step.write(builder.temporary(DType::f32, Layout::row_major({depth_parts_, sums})));
    }
  }

  void operator()(const Frame& frame) const {
    parallel_for(workers_, depth_parts_ * row_parts_, [&](int64_t task, int) {
      const int64_t part = task / row_parts_;
      const Range rows = part_of(rows_, row_parts_, task % row_parts_);
      float* c = depth_parts_ == 1 ? frame.at(c_) : frame.at(partial_) + part * rows_ * width();
      add_blocks(frame, part_of(std::ssize(blocks_), depth_parts_, part), rows, c);
      if (depth_parts_ == 1) finish(frame, rows);
    });
    if (depth_parts_ == 1) return;
    Split(workers_, rows_, depth_parts_ * width() / 2).run([&](Range rows, int) {
      const int64_t first = rows.first * width();
      routines_->reduce_columns(ReduceFunction::sum,
                                {frame.at(partial_) + first, depth_parts_, rows_ * width(),
                                 rows.size() * width(), frame.at(c_) + first, 1});
      finish(frame, rows);
    });
  }

 private:
  int64_t width() const { return groups_ * columns_; }

  void cut_depth(const Layout& depth) {
    const int64_t count = element_count(depth.shape);
    const int64_t line = depth.rank() == 0 ? 1 : depth.shape.back();
    a_step_ = depth.rank() == 0 ? 1 : depth.strides.back();
    const int64_t blocks = ceil_div(count, block_depth);
    for (int64_t block = 0; block < blocks; ++block) {
      const Range steps = part_of(count, blocks, block);
      const int64_t first_run = std::ssize(runs_);
      for (int64_t k = steps.first; k < steps.last; k += runs_.back().length) {
        const int64_t length = std::min(steps.last - k, line - k % line);
        runs_.push_back({offset_of(k, depth.shape, depth.strides), length, k});
      }
      blocks_.push_back({first_run, std::ssize(runs_)});
    }
  }

  RowSet panel_of(float* c, Range rows, int64_t first_column, int64_t end) const {
    return {c + first_column, &c_rows_[rows.first], rows.size(),
            std::min(routines_->panel_width, end - first_column)};
  }

  void add_blocks(const Frame& frame, Range blocks, Range rows, float* c) const {
    const bool by_column = multiply_ == routines_->multiply_by_column;
    // That form also serves plain sums of products, which keep their tiny numbers.
    std::optional<DenormalsAsZero> mode;
    if (!by_column) mode.emplace();
    PanelProduct product{.a_rows = &a_rows_[rows.first], .a_step = a_step_, .b_step = b_step_};
    for (int64_t block = blocks.first; block < blocks.last; ++block) {
      product.runs = std::span(runs_).subspan(blocks_[block].first, blocks_[block].size());
      product.accumulates = block != blocks.first;
      for (int64_t group = 0; group < groups_; ++group) {
        const int64_t end = (group + 1) * columns_;
        for (int64_t column = end - columns_; column < end; column += routines_->panel_width) {
          product.a = frame.at(a_) + (by_column ? column : group * a_group_stride_);
          product.b = frame.at(b_) + product.runs[0].b_row * b_step_ + column;
          product.c = panel_of(c, rows, column, end);
          multiply_(product);
        }
      }
    }
  }

  void finish(const Frame& frame, Range rows) const {
    const Finish finish = epilogue_.resolve(frame);
    for (int64_t column = 0; column < width(); column += routines_->panel_width) {
      finish_in_place(*routines_, finish.from(column, column),
                      panel_of(frame.at(c_), rows, column, width()));
    }
  }

  const Routines* routines_;
  Place a_;
  Place b_;
  Place c_;
  Place partial_;
  PlacedEpilogue epilogue_;
  int64_t rows_;
  int64_t columns_;
  int64_t groups_;
  int64_t a_group_stride_;
  int64_t a_step_ = 1;
  int64_t b_step_;
  Multiply multiply_;
  std::vector<int64_t> a_rows_;
  std::vector<int64_t> c_rows_;
  std::vector<Run> runs_;
  std::vector<Range> blocks_;  // of runs
  int64_t depth_parts_;
  int64_t row_parts_;
  int workers_;
};

}  // namespace

void multiply_in_panels(const Routines& routines, PanelProduct product, int64_t columns) {
  for (int64_t left = columns; left > 0; left -= routines.panel_width) {
    product.c.columns = std::min(left, routines.panel_width);
    routines.multiply_strided(product);
    product.b = static_cast<const float*>(product.b) + product.c.columns;
    product.c.base += product.c.columns;
  }
}

void emit_strided_product(PlanBuilder& builder, std::string_view name,
                          const StridedProduct& product, const Group& group) {
  Step step(builder);
  StridedKernel kernel(builder, step, product, group);
  step.emit(name, 2 * group.result().size() * element_count(product.a_depth.shape),
            std::move(kernel));
}

}  // namespace tercel::cpu
