#include "backends/cpu/kernels/product.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/tune.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

/// Some of the runs, which together are rows [first_row, first_row + depth) of B.
struct DepthBlock {
  size_t first_run;
  size_t run_count;
  int64_t first_row;
  int64_t depth;
};

/// A task multiplies one block of rows by a range of panels. It goes through the depth in blocks,
/// so that its rows of A stay in L2 while the panels pass.
class BlockedProduct {
 public:
  BlockedProduct(PlanBuilder& builder, Step& step, const Product& product, PlacedEpilogue epilogue)
      : routines_(&builder.routines()),
        a_(step.read(product.a)),
        b_(step.read(product.packed_b)),
        c_(step.write(product.c)),
        epilogue_(epilogue),
        a_rows_(collapsed(product.a_rows)),
        rows_(element_count(a_rows_.shape)),
        c_row_stride_(product.c_row_stride),
        batch_(product.batch),
        a_batch_strides_(product.a_batch_strides),
        b_batch_strides_(product.b_batch_strides),
        c_batch_stride_(product.c_batch_stride),
        feature_batch_stride_(product.feature_batch_stride) {
    int64_t depth = 0;
    for (const Run& run : product.runs) depth += run.length;
    panels_ = Panels(depth, product.columns, *routines_);
    cut_depth(product.runs);
    cut_tasks(builder.threads());
    offsets_ = step.scratch<int64_t>(2 * most_rows_, workers_);
  }

  void operator()(const Frame& frame) const {
    parallel_for(workers_, tasks_,
                 [&](int64_t task, int worker) { run_task(frame, task, worker); });
  }

 private:
  struct Task {
    int64_t matrix;
    Range rows;
    Range panels;
  };

  void cut_depth(const std::vector<Run>& runs) {
    // With a single tile of rows nothing is used twice, and the weights are best read in order.
    const int64_t longest = rows_ <= tile_rows ? panels_.depth : TUNE("KC", 768);
    const int64_t block = round_up(ceil_div(panels_.depth, ceil_div(panels_.depth, longest)), 4);
    for (int64_t row = 0; Run run : runs) {
      while (run.length > 0) {
        if (row % block == 0) blocks_.push_back({runs_.size(), 0, row, 0});
        const int64_t length = std::min(run.length, block - row % block);
        runs_.push_back({run.offset, length});
        ++blocks_.back().run_count;
        blocks_.back().depth += length;
        run = {run.offset + length, run.length - length};
        row += length;
      }
    }
  }

  void cut_tasks(int threads) {
    const int64_t a_block_floats = TUNE("AB", 48) << 10;
    const int64_t matrices = element_count(batch_);
    const int64_t tiles = ceil_div(rows_, tile_rows);
    // Below a tile of rows, the time goes to reading the weights.
    const int64_t cycles = matrices * std::max<int64_t>(rows_, tile_rows) *
                           (panels_.size() + 8 * panels_.columns) / 16;
    const int64_t wanted = ceil_div(task_count(threads, cycles), matrices);
    const int64_t most_tiles =
        std::clamp<int64_t>(a_block_floats / (tile_rows * blocks_[0].depth), 1, TUNE("MT", 40));
    row_blocks_ = ceil_div(tiles, most_tiles);

    // A thread that keeps its rows from layer to layer finds them in its own cache, and has the
    // time to fetch all the weights if it has a few tiles of them.
    columns_first_ = tiles < TUNE("CF", 2) * threads && panels_.count >= threads;
    if (!columns_first_ && wanted > 1) {
      const int64_t cuts = std::max(row_blocks_, ceil_div(wanted, panels_.count));
      row_blocks_ = std::min(tiles, round_up(cuts, threads));
    }
    panel_blocks_ = ceil_div(wanted, row_blocks_);
    if (columns_first_ && wanted > 1) panel_blocks_ = round_up(panel_blocks_, threads);
    panel_blocks_ = std::min(panel_blocks_, panels_.count);

    most_rows_ = ceil_div(tiles, row_blocks_) * tile_rows;
    tasks_ = matrices * row_blocks_ * panel_blocks_;
    workers_ = static_cast<int>(std::min<int64_t>(task_count(threads, cycles), threads));
  }

  Task task_at(int64_t index) const {
    if (tasks_ == 1) return {0, {0, rows_}, {0, panels_.count}};
    const int64_t within = index % (row_blocks_ * panel_blocks_);
    const int64_t row_block = columns_first_ ? within % row_blocks_ : within / panel_blocks_;
    const int64_t panel_block = columns_first_ ? within / row_blocks_ : within % panel_blocks_;
    return {index / (row_blocks_ * panel_blocks_), rows_of(row_block),
            part_of(panels_.count, panel_blocks_, panel_block)};
  }

  // Whole tiles, with the rows that are missing from the last spread over all the blocks.
  Range rows_of(int64_t block) const {
    const int64_t tiles = ceil_div(rows_, tile_rows);
    const Range whole = part_of(tiles, row_blocks_, block);
    const Range missing = part_of(tiles * tile_rows - rows_, row_blocks_, block);
    return {whole.first * tile_rows - missing.first, whole.last * tile_rows - missing.last};
  }

  const float* matrix_b(const Frame& frame, int64_t matrix) const {
    return frame.at(b_) + offset_of(matrix, batch_, b_batch_strides_) * panels_.size();
  }

  std::span<const float> weights(const float* b, int64_t panel, const DepthBlock& block) const {
    return {b + panels_.offset(panel, block.first_row),
            static_cast<size_t>(block.depth * panels_.width(panel))};
  }

  void run_task(const Frame& frame, int64_t index, int worker) const {
    const Task task = task_at(index);
    const int64_t rows = task.rows.size();
    auto* a_offsets = frame.at<int64_t>(offsets_, worker);
    int64_t* c_offsets = a_offsets + most_rows_;
    fill_offsets(a_rows_, task.rows, a_offsets);
    for (int64_t r = 0; r < rows; ++r) c_offsets[r] = (task.rows.first + r) * c_row_stride_;

    const float* a = frame.at(a_) + offset_of(task.matrix, batch_, a_batch_strides_);
    const float* b = matrix_b(frame, task.matrix);
    float* c = frame.at(c_) + task.matrix * c_batch_stride_;
    const Finish finish = epilogue_.resolve(frame).from(task.matrix * feature_batch_stride_,
                                                        task.matrix * c_batch_stride_);
    std::span<const float> after_task;
    if (index + 1 < tasks_) {
      const Task next = task_at(index + 1);
      after_task = weights(matrix_b(frame, next.matrix), next.panels.first, blocks_[0]);
    }

    for (const DepthBlock& block : blocks_) {
      const bool is_last = &block == &blocks_.back();
      for (int64_t panel = task.panels.first; panel < task.panels.last; ++panel) {
        const int64_t column = panels_.first_column(panel);
        const RowSet results{c + column, c_offsets, rows, panels_.columns_in(panel)};
        const std::span<const float> upcoming =
            panel + 1 < task.panels.last ? weights(b, panel + 1, block)
            : is_last                    ? after_task
                                         : weights(b, task.panels.first, *(&block + 1));
        routines_->multiply(
            {a, a_offsets, std::span(runs_).subspan(block.first_run, block.run_count),
             weights(b, panel, block).data(), results, block.first_row > 0,
             is_last ? finish.from(column, column) : Finish(), upcoming, TUNE("PC", 1) != 0});
        if (is_last) activate(finish, results);
      }
    }
  }

  const Routines* routines_;
  Place a_;
  Place b_;
  Place c_;
  PlacedEpilogue epilogue_;
  Layout a_rows_;
  int64_t rows_;
  int64_t c_row_stride_;
  Shape batch_;
  Strides a_batch_strides_;
  Strides b_batch_strides_;
  int64_t c_batch_stride_;
  int64_t feature_batch_stride_;
  Panels panels_;
  std::vector<Run> runs_;
  std::vector<DepthBlock> blocks_;
  int64_t row_blocks_ = 1;
  int64_t panel_blocks_ = 1;
  int64_t most_rows_ = 0;
  int64_t tasks_ = 1;
  bool columns_first_ = false;
  int workers_ = 1;
  Scratch offsets_;
};

}  // namespace

void fill_offsets(const Layout& layout, Range rows, int64_t* offsets) {
  const int64_t run = layout.rank() == 0 ? 1 : layout.shape.back();
  const int64_t stride = layout.rank() == 0 ? 0 : layout.strides.back();
  for (int64_t row = rows.first; row < rows.last;) {
    const int64_t end = std::min(rows.last, row - row % run + run);
    for (int64_t offset = offset_of(row, layout.shape, layout.strides); row < end; ++row) {
      *offsets++ = std::exchange(offset, offset + stride);
    }
  }
}

void emit_product(PlanBuilder& builder, std::string_view name, const Product& product,
                  const Group& group, const Axes& order) {
  Step step(builder);
  BlockedProduct kernel(builder, step, product, PlacedEpilogue(builder, step, group, order));
  step.emit(name, flop_count(group.anchor()), std::move(kernel));
}

}  // namespace tercel::cpu
