// A product with weights that are quantized in blocks, and stay that way in memory.

#include <algorithm>
#include <atomic>

#include "backends/cpu/kernels/block_packing.h"
#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/tiling.h"
#include "core/denormals.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

// Up to here, decoding the weights again for each tile of rows costs less than storing them.
constexpr int64_t most_register_rows = 16;
// A decoded piece of a panel takes at most 128 KB, which stays in L2 beside a block of rows.
constexpr int64_t piece_depth = 512;

/// Few rows, and rounded ones, are staged and multiplied by codes in registers. For many rows,
/// pieces of the weights are decoded into the cache, for the product of floats.
class BlockMatMul {
 public:
  BlockMatMul(PlanBuilder& builder, Step& step, const Group& group, const Tensor& x)
      : routines_(&builder.routines()),
        format_(block_format(x, *routines_)),
        rounds_(as<kind::BlockMatMul>(x)->rounds_inputs),
        on_codes_(&routines_->block_routines(format_.bits, rounds_)),
        panels_(input_of(x).extent(-1), x.extent(-1), *routines_),
        rows_(x.size() / panels_.columns),
        blocks_(ceil_div(panels_.depth, format_.block)),
        piece_blocks_(std::min(blocks_, ceil_div(piece_depth, format_.block))),
        stages_(rounds_ || rows_ <= most_register_rows),
        staged_stride_(
            blocks_ * (format_.block / on_codes_->inputs_per_word + BlockRoutines::trailing_words)),
        staging_(builder.threads(), rows_, panels_.depth),
        tiling_({.a_rows = {{rows_}, {panels_.depth}}, .c_rows = {{rows_}, {panels_.columns}}},
                panels_.count,
                {rounds_ ? staged_stride_ : piece_blocks_ * format_.block,
                 panels_.size() / (rounds_ ? 64 : 16), false},
                builder.threads()),
        a_(step.read(builder.row_major(builder.view(input_of(x))))),
        b_(step.read(pack_blocks(builder, x, format_))),
        epilogue_(builder, step, group, axis_range(0, x.rank())),
        c_(step.write(builder.result(group.result(), axis_range(0, x.rank())))),
        a_rows_(step.scratch<int64_t>(tiling_.most_rows(), tiling_.workers())),
        c_rows_(step.scratch<int64_t>(tiling_.most_rows(), tiling_.workers())),
        piece_(step.scratch(rounds_ ? 0 : piece_blocks_ * format_.block * panels_.full_width,
                            tiling_.workers())) {
    if (!stages_) return;
    staged_ = step.write(builder.temporary(DType::f32, Layout::row_major({rows_, staged_stride_})));
  }

  void operator()(const Frame& frame) const {
    const bool is_staged = stages_ && stage(frame);
    parallel_for(tiling_.workers(), tiling_.task_count(), [&](int64_t index, int worker) {
      const DenormalsAsZero mode;
      const Tiling::Task task = tiling_.task(index);
      tiling_.locate_rows(task, frame.at<int64_t>(a_rows_, worker),
                          frame.at<int64_t>(c_rows_, worker));
      if (is_staged) {
        multiply_codes(frame, task, worker);
      } else {
        multiply_floats(frame, task, worker);
      }
    });
  }

 private:
  bool stage(const Frame& frame) const {
    std::atomic<bool> all_fit = true;
    staging_.run([&](Range rows, int) {
      const DenormalsAsZero mode;
      for (int64_t row = rows.first; row < rows.last; ++row) {
        if (!on_codes_->stage(frame.at(a_) + row * panels_.depth, panels_.depth, format_.block,
                              frame.at(staged_) + row * staged_stride_)) {
          all_fit = false;
        }
      }
    });
    return all_fit;
  }

  /// At most `count` records of a panel, from `first` on.
  BlockPanel records(const Frame& frame, int64_t panel, int64_t first, int64_t count) const {
    return {format_, frame.at<std::byte>(b_) + (panel * blocks_ + first) * format_.record_bytes,
            std::min(count, blocks_ - first)};
  }

  RowSet results(const Frame& frame, const Tiling::Task& task, int worker, int64_t panel) const {
    return {frame.at(c_) + panels_.first_column(panel), frame.at<int64_t>(c_rows_, worker),
            task.rows.size(), panels_.columns_in(panel)};
  }

  Finish finish(const Frame& frame, int64_t panel) const {
    return epilogue_.resolve(frame).from(panels_.first_column(panel), panels_.first_column(panel));
  }

  void multiply_codes(const Frame& frame, const Tiling::Task& task, int worker) const {
    for (int64_t panel = task.panels.first; panel < task.panels.last; ++panel) {
      const BlockProduct product{frame.at(staged_) + task.rows.first * staged_stride_,
                                 staged_stride_, records(frame, panel, 0, blocks_),
                                 results(frame, task, worker, panel), finish(frame, panel)};
      on_codes_->multiply(product);
      activate(product.finish, product.c);
    }
  }

  void multiply_floats(const Frame& frame, const Tiling::Task& task, int worker) const {
    float* piece = frame.at(piece_, worker);
    for (int64_t panel = task.panels.first; panel < task.panels.last; ++panel) {
      for (int64_t first = 0; first < blocks_; first += piece_blocks_) {
        const BlockPanel coded = records(frame, panel, first, piece_blocks_);
        const int64_t start = first * format_.block;
        const Run run{start, std::min(coded.blocks * format_.block, panels_.depth - start)};
        const int64_t bytes = coded.blocks * format_.record_bytes;
        const PanelProduct product{
            .a = frame.at(a_),
            .a_rows = frame.at<int64_t>(a_rows_, worker),
            .runs = {&run, 1},
            .b = piece,
            .c = results(frame, task, worker, panel),
            .accumulates = first > 0,
            .finish = first + coded.blocks == blocks_ ? finish(frame, panel) : Finish(),
            .upcoming = {coded.records + bytes, static_cast<size_t>(bytes)}};
        routines_->decode_blocks(coded, panels_.width(panel), piece);
        routines_->multiply(product);
        activate(product.finish, product.c);
      }
    }
  }

  const Routines* routines_;
  BlockFormat format_;
  bool rounds_;
  const BlockRoutines* on_codes_;
  Panels panels_;
  int64_t rows_;
  int64_t blocks_;
  int64_t piece_blocks_;
  bool stages_;
  int64_t staged_stride_;
  Split staging_;
  Tiling tiling_;
  Place a_;
  Place b_;
  PlacedEpilogue epilogue_;
  Place c_;
  Place staged_;
  Scratch a_rows_;
  Scratch c_rows_;
  Scratch piece_;
};

}  // namespace

void lower_block_matmul(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  Step step(builder);
  const BlockMatMul kernel(builder, step, group, x);
  step.emit(as<kind::BlockMatMul>(x)->rounds_inputs ? "block_matmul_int8" : "block_matmul",
            flop_count(x), kernel);
}

}  // namespace tercel::cpu
