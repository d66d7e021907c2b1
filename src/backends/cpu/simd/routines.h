#pragma once

// The table of the CPU backend's inner loops, compiled once for each instruction set. They know
// nothing of graphs or threads. All offsets and strides that they take count elements.

#include <cstdint>
#include <span>
#include <string_view>

#include "backends/cpu/simd/images.h"
#include "backends/cpu/simd/products.h"
#include "backends/cpu/simd/rows.h"
#include "backends/cpu/simd/winograd.h"
#include "backends/cpu/simd/words.h"
#include "reference/element_loops.h"

namespace tercel::philox {
struct Stream;
}

namespace tercel::cpu {

// Defined in blocks.h.
struct BlockPanel;
struct BlockRoutines;
// And in pairs.h.
struct PairRoutines;

struct Routines {
  std::string_view name;
  bool has_byte_dot = false;
  bool has_bf16_dot = false;
  bool has_spare_adders = false;
  bool converts_f16 = false;  ///< A vector in one instruction.
  int64_t lanes;
  /// The columns of B in a full panel: as many vectors as a register tile is wide.
  int64_t panel_width;

  // products.cpp
  Multiply multiply;
  /// The same for weights of f16, bf16 or int8.
  Multiply (*multiply_narrow)(DType weights);
  /// out[r] = x . rows[r]
  void (*dot_rows)(const float* x, const float* rows, int64_t stride, int64_t count, int64_t length,
                   float* out);
  /// The sum of weights[r] * rows[r].
  void (*mix_rows)(const float* weights, const ColumnReduction& rows);

  // pair_products.cpp. Null without spare adders.
  const PairRoutines& (*pair_routines)(DType weights);

  // strided_products.cpp
  /// As `multiply`, but B is not packed, and the depth may have any stride in either operand.
  Multiply multiply_strided;
  /// Likewise, but each column has an A of its own, which lies beside that of the column before.
  Multiply multiply_by_column;

  // double_products.cpp
  void (*multiply_doubles)(const DoubleProduct& product);

  // word_products.cpp
  WordFormat bytes;
  WordFormat bf16;
  uint32_t (*sum_bytes)(const uint8_t* bytes, int64_t count);

  // byte_taps.cpp. Null without an instruction for it.
  /// Makes the bytes unsigned, and puts them in an order of its own.
  void (*stage_taps)(const BytePatch& patch);
  /// As `multiply_by_column`, for such a patch and a panel of `bytes`. Each run is one tap.
  MultiplyWords multiply_taps;

  // block_products.cpp
  const BlockRoutines& (*block_routines)(int bits, bool rounds_inputs);
  /// Gives a plain panel of floats, `width` across.
  void (*decode_blocks)(const BlockPanel& panel, int64_t width, float* weights);

  // conversions.cpp. The loops are null where there is no vectorised one.
  ElementLoop (*cast_loop)(DType from, DType to);
  ElementLoop (*conversion_loop)(const Tensor& x);
  void (*finish_words)(const WordFinish& finish);
  /// to = from - zero. It stores whole vectors.
  void (*center_bytes)(const BytePatch& patch);

  // arithmetic.cpp
  /// Runs the steps for each of `count` floats. It writes to the slots that they store in.
  void (*run_arithmetic)(std::span<const ArithmeticStep> steps, const void* const* slots,
                         int64_t count);

  // blends.cpp
  void (*blend)(const BlendedRows& rows);

  // copies.cpp
  void (*copy_matrix)(const float* from, float* to, const MatrixCopy& copy);
  /// Does nothing, and returns false, unless the copy makes a few planes into pixels, or back.
  bool (*turn_picture)(const uint8_t* from, uint8_t* to, const MatrixCopy& copy);
  void (*spread_groups)(const GroupedPatch& patch);

  // elementwise.cpp
  /// Null if the node has no vectorised loop.
  ElementLoop (*element_loop)(const Tensor& x);
  Activation (*activation)(UnaryFunction function);
  /// One step for `count` units, whose gates lie `gate_stride` apart.
  void (*lstm_cell)(const float* gates, int64_t gate_stride, float* cell, float* hidden,
                    int64_t count);
  /// Likewise, from the activated update and reset gates and the candidate's two terms.
  void (*gru_cell)(const float* update, const float* reset, const float* projected,
                   const float* recalled, const float* before, float* hidden, int64_t count);

  // random.cpp
  /// As `philox::Stream::fill`.
  void (*random_words)(const philox::Stream& stream, uint64_t position, uint32_t* words,
                       int64_t count);

  // rows.cpp
  float (*reduce_row)(ReduceFunction function, const float* row, int64_t length);
  /// Each row to one result.
  void (*reduce_rows)(ReduceFunction function, const ColumnReduction& reduction);
  void (*reduce_columns)(ReduceFunction function, const ColumnReduction& reduction);
  void (*softmax)(const SoftmaxRows& rows);
  void (*scale_row)(const float* row, float factor, float* out, int64_t length);
  /// Zeroes the elements that are not kept.
  void (*mask_row)(float* row, const uint8_t* kept, int64_t length);
  void (*log_softmax)(const float* row, float* out, int64_t length);
  void (*normalize)(const float* row, float* out, int64_t length, const kind::Normalize& attributes,
                    const Finish& finish);
  void (*normalize_slope)(const float* row, const float* direction, float* out, int64_t length,
                          const kind::Normalize& attributes);
  /// Replaces `direction` with `scale` times the slope that way of the softmax that gave `weights`.
  void (*softmax_slope)(const float* weights, float* direction, int64_t length, float scale);

  // searches.cpp. Each gives the first such position, and NaN is larger than any number.
  /// Of an element that is neither `bound` nor on its other side, or else `length`.
  int64_t (*find_beyond)(const float* row, int64_t length, float bound, bool above);
  int64_t (*find_largest)(const float* row, int64_t length);
  /// For up to 2^24 rows.
  void (*find_largest_in_columns)(const float* input, int64_t rows, int64_t row_stride,
                                  int64_t columns, int64_t* positions);

  // windows.cpp
  void (*pool)(const PoolRow& row);
  /// Adds each of the row's outputs to `sums`, where its window has its first largest input.
  void (*unpool)(const PoolRow& row, const Image<float>& sums);
  void (*pool_plane)(const PoolPlane& plane);

  // winograd.cpp. The 36 transformed planes lie `plane_stride` apart.
  void (*winograd_input)(const TileSite<const float>& site, float* planes, int64_t plane_stride);
  /// Six of the planes, for `count` weights of each tap. The taps lie `tap_stride` apart.
  void (*winograd_weights)(const float* taps, int64_t tap_stride, int64_t count, int plane_row,
                           float* planes, int64_t plane_stride);
  /// Transforms the weights in registers. Null but on AVX-512, which has enough.
  void (*winograd_products)(const FewTiles& tiles);
  /// Returns whether all the results were finite.
  bool (*winograd_output)(const float* planes, int64_t plane_stride, const TileSite<float>& site,
                          const Finish& finish);

  // winograd_lines.cpp
  LineTransforms (*line_transforms)(int64_t taps);
};

/// Those of the compiled instruction sets that this processor has, best first.
std::span<const Routines> supported_routines();

// Each fills in its file's part of the table, for one of Highway's targets.
void provide_products(int64_t target, Routines& routines);
void provide_pair_products(int64_t target, Routines& routines);
void provide_strided_products(int64_t target, Routines& routines);
void provide_double_products(int64_t target, Routines& routines);
void provide_word_products(int64_t target, Routines& routines);
void provide_byte_taps(int64_t target, Routines& routines);
void provide_block_products(int64_t target, Routines& routines);
void provide_conversions(int64_t target, Routines& routines);
void provide_blends(int64_t target, Routines& routines);
void provide_copies(int64_t target, Routines& routines);
void provide_arithmetic(int64_t target, Routines& routines);
void provide_elementwise(int64_t target, Routines& routines);
void provide_random(int64_t target, Routines& routines);
void provide_rows(int64_t target, Routines& routines);
void provide_searches(int64_t target, Routines& routines);
void provide_windows(int64_t target, Routines& routines);
void provide_winograd(int64_t target, Routines& routines);
void provide_winograd_lines(int64_t target, Routines& routines);

}  // namespace tercel::cpu
