#pragma once

// The product that matmul and convolution both come down to, and how it is cut into tasks.

#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/plan_builder.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {

/// For each position in a batch, C = A B.
struct Product {
  View a;
  /// Where the rows of A start, from its first element. Any number of axes may lead there.
  Layout a_rows;
  /// The stretches that make up one row.
  std::vector<Run> runs;
  /// As `pack` takes it.
  View b;
  int b_batch_rank;
  View c;
  Layout c_rows;

  Shape batch;
  Strides a_batch_strides;
  Strides b_batch_strides;  ///< In whole matrices.
  int64_t c_batch_stride = 0;
  int64_t feature_batch_stride = 0;  ///< For the epilogue's scale and bias.

  int64_t rows() const { return element_count(a_rows.shape); }
  int64_t columns() const { return b.layout.shape.back(); }
  bool uses_all_weights() const;
  /// Whether it does, and the rows of C are evenly spaced.
  bool is_whole() const;
  int64_t flops() const { return 2 * element_count(batch) * rows() * depth() * columns(); }
  int64_t depth() const {
    return element_count(b.layout.shape.range(b_batch_rank, b.layout.rank() - 1));
  }
};

/// A task multiplies one block of rows, which stays in L2, by a range of panels.
class Tiling {
 public:
  struct Costs {
    int64_t row_floats;    ///< The cache that one row of a block takes.
    int64_t cycles_a_row;  ///< For all panels.
    bool prepares_rows;    ///< Whether each task has work to do on its rows before it can start.
    int64_t tile_height = tile_rows;
    /// 192 KB leave room in a 512 KB L2 for the panel in use, the one being fetched, and results.
    int64_t block_floats = 48 << 10;
    /// With fewer, a task that prepares its rows is not cut to even out the threads' shares.
    int64_t least_tiles_a_task = 8;
    /// With fewer, the threads split the columns. One that keeps its rows from layer to layer finds
    /// them in its own cache, and has the time to fetch all the weights if it has two tiles of
    /// them.
    int64_t least_tiles_a_worker = 2;
  };

  struct Task {
    Range rows;
    Range panels;
    int64_t a_offset;
    int64_t b_matrix;
    int64_t c_offset;
    int64_t first_feature;
  };

  Tiling(const Product& product, int64_t panel_count, const Costs& costs, int threads);

  int64_t task_count() const { return tasks_; }
  int workers() const { return workers_; }
  int64_t most_rows() const { return most_rows_; }

  Task task(int64_t index) const;
  /// Writes where the task's rows start in its matrices.
  void locate_rows(const Task& task, int64_t* a_offsets, int64_t* c_offsets) const;

 private:
  Range rows_of(int64_t block) const;

  Layout a_rows_;
  Layout c_rows_;
  int64_t rows_;
  int64_t tile_height_;
  int64_t panel_count_;
  Shape batch_;
  Strides a_batch_strides_;
  Strides b_batch_strides_;

  int64_t c_batch_stride_;
  int64_t feature_batch_stride_;
  int64_t row_blocks_;
  int64_t panel_blocks_;
  int64_t most_rows_;
  int64_t tasks_;
  bool columns_first_;
  bool batch_is_innermost_;
  int64_t matrices_;
  int workers_;
};

}  // namespace tercel::cpu
