#include "backends/cpu/kernels/product.h"

#include <algorithm>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/paired_product.h"
#include "core/denormals.h"

namespace tercel::cpu {
namespace {

// Deep enough that loading and storing the sums between blocks costs about 1%.
constexpr int64_t most_block_depth = 768;

// A product this small is over before a prefetch could arrive, and all its results fit in L1.
constexpr int64_t most_small_flops = 1 << 17;

/// Some of the runs, which together are rows [first_row, first_row + depth) of B.
struct DepthBlock {
  size_t first_run;
  size_t run_count;
  int64_t first_row;
  int64_t depth;
};

int64_t block_depth(const Product& product) {
  // With a single tile of rows nothing is used twice, and the weights are best read in order.
  const int64_t depth = product.depth();
  if (product.rows() <= streaming_rows) return depth;
  return round_up(ceil_div(depth, ceil_div(depth, most_block_depth)), 4);
}

// For a few tiles of rows, widening narrow weights in each beats a pass that stores them, unless
// no instruction does it.
int64_t most_widening_rows(const Routines& routines) {
  return routines.converts_f16 ? 4 * tile_rows : streaming_rows;
}

/// Reads A in place, and goes through the depth in blocks.
class FloatProduct {
 public:
  FloatProduct(PlanBuilder& builder, Step& step, const Product& product, PlacedEpilogue epilogue,
               const Panels& panels, const std::optional<Tiling>& for_pairs)
      : a_(step.read(product.a)),
        c_(step.write(product.c)),
        epilogue_(epilogue),
        panels_(panels),
        tiling_(for_pairs ? *for_pairs
                          : Tiling(product, panels.count,
                                   {block_depth(product), (panels.size() + 8 * panels.columns) / 16,
                                    false},
                                   builder.threads())),
        c_rows_(step.scratch<int64_t>(tiling_.most_rows(), tiling_.workers())),
        a_rows_(step.scratch<int64_t>(tiling_.most_rows(), tiling_.workers())),
        multiply_(builder.routines().multiply),
        is_large_(product.flops() > most_small_flops) {
    const View packed = pack_as_stored(builder, product.b, product.b_batch_rank);
    b_ = step.read(packed);
    weight_bytes_ = size_of(packed.dtype);
    if (packed.dtype != DType::f32 && product.rows() <= most_widening_rows(builder.routines())) {
      multiply_ = builder.routines().multiply_narrow(packed.dtype);
    } else {
      widener_ = Widener(builder, step, packed.dtype, block_depth(product) * panels_.full_width,
                         tiling_.workers());
    }
    cut_depth(product.runs, block_depth(product));
    if (for_pairs) paired_.emplace(builder, step, product, packed, panels_, tiling_);
  }

  void operator()(const Frame& frame) const {
    parallel_for(tiling_.workers(), tiling_.task_count(),
                 [&](int64_t task, int worker) { run_task(frame, task, worker); });
  }

 private:
  void cut_depth(const std::vector<Run>& runs, int64_t block) {
    for (Run run : runs) {
      while (run.length > 0) {
        if (blocks_.empty() || blocks_.back().depth == block ||
            blocks_.back().first_row + blocks_.back().depth != run.b_row) {
          blocks_.push_back({runs_.size(), 0, run.b_row, 0});
        }
        const int64_t length = std::min(run.length, block - blocks_.back().depth);
        runs_.push_back({run.offset, length});
        ++blocks_.back().run_count;
        blocks_.back().depth += length;
        run = {run.offset + length, run.length - length, run.b_row + length};
      }
    }
  }

  std::span<const std::byte> weights(const Frame& frame, const Tiling::Task& task, int64_t panel,
                                     const DepthBlock& block) const {
    const int64_t offset = task.b_matrix * panels_.size() + panels_.offset(panel, block.first_row);
    return {frame.at<std::byte>(b_) + offset * weight_bytes_,
            static_cast<size_t>(block.depth * panels_.width(panel) * weight_bytes_)};
  }

  void run_task(const Frame& frame, int64_t index, int worker) const {
    const DenormalsAsZero mode;
    const Tiling::Task task = tiling_.task(index);
    auto* a_rows = frame.at<int64_t>(a_rows_, worker);
    auto* c_rows = frame.at<int64_t>(c_rows_, worker);
    tiling_.locate_rows(task, a_rows, c_rows);
    float* c = frame.at(c_) + task.c_offset;
    const Finish finish = epilogue_.resolve(frame).from(task.first_feature, task.c_offset);
    PanelProduct product{.a = frame.at(a_) + task.a_offset, .a_rows = a_rows};
    if (paired_ && paired_->run(frame, worker,
                                {.a = product.a,
                                 .a_rows = a_rows,
                                 .b = frame.at<std::byte>(b_),
                                 .c = {c, c_rows, task.rows.size(), panels_.columns},
                                 .finish = finish},
                                task.panels)) {
      return;
    }

    std::span<const std::byte> after_task;
    if (is_large_ && index + 1 < tiling_.task_count()) {
      const Tiling::Task next = tiling_.task(index + 1);
      after_task = weights(frame, next, next.panels.first, blocks_[0]);
    }
    product.c_is_cold = is_large_;
    for (const DepthBlock& block : blocks_) {
      const bool is_last = &block == &blocks_.back();
      product.runs = std::span(runs_).subspan(block.first_run, block.run_count);
      product.accumulates = &block != blocks_.data();
      for (int64_t panel = task.panels.first; panel < task.panels.last; ++panel) {
        const int64_t column = panels_.first_column(panel);
        product.b = widener_.widen(frame, worker, weights(frame, task, panel, block));
        product.c = {c + column, c_rows, task.rows.size(), panels_.columns_in(panel)};
        if (is_last) product.finish = finish.from(column, column);
        if (is_large_) {
          product.upcoming = panel + 1 < task.panels.last ? weights(frame, task, panel + 1, block)
                             : is_last ? after_task
                                       : weights(frame, task, task.panels.first, *(&block + 1));
        }
        multiply_(product);
        if (is_last && is_large_) activate(finish, product.c);
      }
    }
    if (!is_large_) {
      const int64_t first = panels_.first_column(task.panels.first);
      const int64_t end = std::min(panels_.first_column(task.panels.last), panels_.columns);
      activate(finish, {c + first, c_rows, task.rows.size(), end - first});
    }
  }

  Place a_;
  Place b_;
  Place c_;
  PlacedEpilogue epilogue_;
  Panels panels_;
  Tiling tiling_;
  Scratch c_rows_;
  Scratch a_rows_;
  Multiply multiply_;
  bool is_large_;
  int64_t weight_bytes_;
  Widener widener_;
  std::vector<Run> runs_;
  std::vector<DepthBlock> blocks_;
  std::optional<PairedProduct> paired_;
};

// Without an instruction for it, bfloat16 pays only where reading the weights is all the work.
bool gains_from_bf16(const PlanBuilder& builder, const Product& product) {
  constexpr int64_t least_weights = 1 << 16;
  const Tensor& weights = builder.constant_behind(product.b);
  if (!builder.allows_bf16() || !weights || !product.is_whole()) return false;
  if (product.rows() <= streaming_rows) {
    return !is_stored_narrow(weights) && product.depth() * product.columns() >= least_weights;
  }
  // Rounding A costs about as much as a few columns do, and finishing as a few dozen rows of B.
  return builder.multiplies_bf16() && product.depth() >= 48 && product.columns() >= 32 &&
         product.rows() * product.depth() * product.columns() >= 16 * least_weights;
}

}  // namespace

void emit_product(PlanBuilder& builder, std::string_view name, const Product& product,
                  const Group& group, const Axes& order) {
  if (product.a.dtype != DType::f32 || gains_from_bf16(builder, product)) {
    emit_word_product(builder, name, product, group, order);
    return;
  }
  Step step(builder);
  const Panels panels(product.depth(), product.columns(), builder.routines());
  FloatProduct kernel(builder, step, product, PlacedEpilogue(builder, step, group, order), panels,
                      PairedProduct::tiling(builder, product, panels));
  step.emit(name, product.flops(), std::move(kernel));
}

}  // namespace tercel::cpu
