#include "backends/cpu/kernels/tiling.h"

#include <algorithm>
#include <utility>

namespace tercel::cpu {
namespace {

// Past this many tiles, a panel's trip from L3 is too rare to matter.
constexpr int64_t most_block_tiles = 40;

void fill_offsets(const Layout& layout, Range rows, int64_t* offsets) {
  const int64_t stride = layout.rank() == 0 ? 0 : layout.strides.back();
  if (layout.rank() <= 1) {
    for (int64_t row = rows.first; row < rows.last; ++row)
      *offsets++ = layout.offset + row * stride;
    return;
  }
  for (int64_t row = rows.first; row < rows.last;) {
    const int64_t end = std::min(rows.last, round_up(row + 1, layout.shape.back()));
    for (int64_t offset = layout.offset + offset_of(row, layout.shape, layout.strides); row < end;
         ++row) {
      *offsets++ = std::exchange(offset, offset + stride);
    }
  }
}

}  // namespace

bool Product::uses_all_weights() const {
  int64_t used = 0;
  for (const Run& run : runs) used += run.length;
  return used == depth();
}

bool Product::is_whole() const { return uses_all_weights() && collapsed(c_rows).rank() <= 1; }

Tiling::Tiling(const Product& product, int64_t panel_count, const Costs& costs, int threads)
    : a_rows_(collapsed(product.a_rows)),
      c_rows_(collapsed(product.c_rows)),
      rows_(product.rows()),
      tile_height_(costs.tile_height),
      panel_count_(panel_count),
      batch_(product.batch),
      a_batch_strides_(product.a_batch_strides),
      b_batch_strides_(product.b_batch_strides),
      c_batch_stride_(product.c_batch_stride),
      feature_batch_stride_(product.feature_batch_stride) {
  matrices_ = element_count(batch_);
  // The groups of a convolution share their cache lines, so a block of rows goes through them all.
  batch_is_innermost_ =
      feature_batch_stride_ != 0 && matrices_ > 1 && rows_ >= tile_height_ * 4 * int64_t{threads};
  const int64_t tiles = ceil_div(rows_, tile_height_);
  // Below a tile of rows, the time goes to reading the weights.
  const int64_t cycles = matrices_ * std::max<int64_t>(rows_, tile_height_) * costs.cycles_a_row;
  const int64_t all_tasks = cpu::task_count(threads, cycles);
  const int64_t wanted = ceil_div(all_tasks, matrices_);
  workers_ = static_cast<int>(std::min<int64_t>(all_tasks, threads));

  columns_first_ = tiles < costs.least_tiles_a_worker * workers_ && panel_count >= workers_;
  const int64_t fitting = costs.block_floats / (tile_height_ * costs.row_floats);
  row_blocks_ = ceil_div(tiles, std::clamp<int64_t>(fitting, 1, most_block_tiles));
  if (!columns_first_ && (wanted > 1 || batch_is_innermost_)) {
    const int64_t cuts = costs.prepares_rows ? std::min(wanted, tiles / costs.least_tiles_a_task)
                                             : ceil_div(wanted, panel_count);
    row_blocks_ = std::min(tiles, round_up(std::max(row_blocks_, cuts), workers_));
  }
  panel_blocks_ = ceil_div(
      costs.prepares_rows && rows_ > streaming_rows ? std::min<int64_t>(wanted, workers_) : wanted,
      row_blocks_);
  if (columns_first_ && wanted > 1) panel_blocks_ = round_up(panel_blocks_, workers_);
  panel_blocks_ = std::min(panel_blocks_, panel_count);

  most_rows_ = ceil_div(tiles, row_blocks_) * tile_height_;
  tasks_ = matrices_ * row_blocks_ * panel_blocks_;
}

Tiling::Task Tiling::task(int64_t index) const {
  if (tasks_ == 1) return {{0, rows_}, {0, panel_count_}};
  const int64_t per_matrix = row_blocks_ * panel_blocks_;
  const int64_t matrix = batch_is_innermost_ ? index % matrices_ : index / per_matrix;
  const int64_t within = batch_is_innermost_ ? index / matrices_ : index % per_matrix;
  const Range rows = rows_of(columns_first_ ? within % row_blocks_ : within / panel_blocks_);
  const int64_t panel_block = columns_first_ ? within / row_blocks_ : within % panel_blocks_;
  return {rows,
          part_of(panel_count_, panel_blocks_, panel_block),
          offset_of(matrix, batch_, a_batch_strides_),
          offset_of(matrix, batch_, b_batch_strides_),
          matrix * c_batch_stride_,
          matrix * feature_batch_stride_};
}

// Whole tiles, with the rows that are missing from the last spread over all the blocks.
Range Tiling::rows_of(int64_t block) const {
  const int64_t tiles = ceil_div(rows_, tile_height_);
  const Range whole = part_of(tiles, row_blocks_, block);
  const Range missing = part_of(tiles * tile_height_ - rows_, row_blocks_, block);
  return {whole.first * tile_height_ - missing.first, whole.last * tile_height_ - missing.last};
}

void Tiling::locate_rows(const Task& task, int64_t* a_offsets, int64_t* c_offsets) const {
  fill_offsets(a_rows_, task.rows, a_offsets);
  fill_offsets(c_rows_, task.rows, c_offsets);
}

}  // namespace tercel::cpu
