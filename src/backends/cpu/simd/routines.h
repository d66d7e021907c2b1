#pragma once

// The inner loops of the CPU backend, compiled once for each instruction set. They know nothing of
// graphs or threads. All offsets and strides count elements.

#include <cstdint>
#include <span>
#include <string_view>

#include "reference/element_loops.h"

namespace tercel::philox {
struct Stream;
}

namespace tercel::cpu {

/// The rows that one register tile of a product covers. With two vectors across, its 12 sums, two
/// weights and one input fill AVX2's 16 registers; with four across, 29 of the 32 that AVX-512 and
/// NEON have.
inline constexpr int tile_rows = 6;

/// With up to this many rows, a product takes as long as its weights take to come from memory.
inline constexpr int streaming_rows = 3;

/// Winograd's F(4x4, 3x3) takes 6x6 inputs to 4x4 outputs.
inline constexpr int winograd_inputs = 6;
inline constexpr int winograd_outputs = 4;

/// Along one axis, F(n, taps) takes 8 inputs to n = 9 - taps outputs. It rounds about as much as
/// the square form does.
inline constexpr int winograd_line_inputs = 8;
inline constexpr int least_line_taps = 2;
inline constexpr int most_line_taps = 6;

/// An instruction of a machine with one accumulator, and the elements of `slot` as its operand.
struct ArithmeticStep {
  // clang-format off
  enum class Op : uint8_t {
    load, store, add, subtract, subtract_from, multiply, divide, divide_into, maximum, minimum,
    negate, abs, sqrt, clip,
  };
  // clang-format on
  Op op;
  int slot;
  float low = 0;  ///< Of a clip.
  float high = 0;
};

/// Rows that start at any offsets from a base.
struct RowSet {
  float* base;
  const int64_t* offsets;
  int64_t rows;
  int64_t columns;
};

/// The parameters of a unary function, and what is done to its result.
struct UnarySettings {
  float alpha = 0;
  float beta = 0;
  float scale = 1;
  float bias = -0.0F;  // which changes no number, nor the sign of a zero
};

using Activation = void (*)(const RowSet& rows, const UnarySettings& settings);

/// An `Epilogue`, with its operands found. Null pointers stand for parts that are absent.
struct Finish {
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;  ///< Laid out as the results are.
  bool residual_last = false;
  bool clips = false;
  UnarySettings unary;  ///< Of the clip, or of `activation`.
  /// Too long to apply in registers, so the caller does, while the results are in cache.
  Activation activation = nullptr;

  /// For the results from `feature` on, the first of which lies at `offset`.
  Finish from(int64_t feature, int64_t offset) const {
    Finish moved = *this;
    if (scale != nullptr) moved.scale += feature;
    if (bias != nullptr) moved.bias += feature;
    if (residual != nullptr) moved.residual += offset;
    return moved;
  }
};

/// A stretch of each row of A, which is how a convolution's taps are walked without unfolding them.
struct Run {
  int64_t offset;
  int64_t length;
  int64_t b_row = 0;  ///< For planning. The routines take the rows of B one after another.
};

/// C = A times one panel of B. A is read in place.
struct PanelProduct {
  const float* a;
  const int64_t* a_rows;
  std::span<const Run> runs;
  /// One row for each element of the runs, of `c.columns` rounded up to whole vectors.
  const void* b;
  RowSet c;
  bool accumulates = false;
  Finish finish;
  /// Weights that are needed soon, to be fetched a little at a time.
  std::span<const std::byte> upcoming;
  /// Whether C is unlikely to be in the cache.
  bool c_is_cold = false;
  /// For the routines that read both operands in place: from one step of the depth to the next.
  int64_t a_step = 1;
  int64_t b_step = 0;
  /// For products of four bytes to a word.
  bool a_is_signed = false;
};

using Multiply = void (*)(const PanelProduct& product);

/// Rows of A, on their way into words.
struct Staging {
  const void* source;
  const int64_t* offsets;
  int64_t rows;
  std::span<const Run> runs;
  float* words;
  int64_t row_words;
  bool flips_sign;  ///< Makes signed bytes unsigned, 128 larger.
};

struct WordFinish;

/// Finishes the sums while they are in registers, or else leaves whole vectors of them in C, bare,
/// and returns false.
using MultiplyWords = bool (*)(const PanelProduct& product, const WordFinish& finish);

/// A product whose 32-bit words each hold several steps along the depth.
struct WordFormat {
  int64_t depth;         ///< The elements in a word.
  int64_t column_bytes;  ///< What a word of B takes in memory.
  void (*stage)(const Staging& staging);
  /// Joins the rows of a plain panel. For bytes it also sums the columns.
  void (*interleave)(const void* panel, int64_t rows, int64_t width, bool flips_sign, void* words,
                     int32_t* column_sums);
  MultiplyWords multiply;
  /// If not 0, words go in steps of this many, and one more step holds sums of its own.
  int64_t step = 0;
  /// What `multiply` takes off each byte of A.
  int32_t a_shift = 0;
};

/// How bytes stand for numbers.
struct ByteCoding {
  bool is_present = false;
  bool is_signed = false;
  float scale = 0;
  float inverse = 0;
  float zero = 0;

  float lowest() const { return is_signed ? -128 : 0; }
};

/// What becomes of a block of bare sums, whose rows lie a panel's width apart.
struct WordFinish {
  const float* sums;
  int64_t rows;
  int64_t columns;
  /// Null unless the sums are integers, from which a_zero * column_sums + b_zeros * row_sums goes.
  const int32_t* column_sums = nullptr;
  int32_t a_zero = 0;
  const int32_t* row_sums = nullptr;
  const int32_t* b_zeros = nullptr;
  Finish floats;
  ByteCoding rounding;
  const uint8_t* byte_residual = nullptr;
  ByteCoding residual_coding;
  ByteCoding result_coding;
  DType result_type;
  void* results;
  int64_t result_stride;
};

/// A two-axis copy of 4-byte elements.
struct MatrixCopy {
  int64_t rows;
  int64_t columns;
  int64_t from_row;
  int64_t from_column;
  int64_t to_row;
  int64_t to_column;
};

/// A channels-last image.
template <class Float>
struct Image {
  Float* data;
  int64_t height;
  int64_t width;
  int64_t row_stride;
  int64_t pixel_stride;

  Float* at(int64_t y, int64_t x) const { return data + y * row_stride + x * pixel_stride; }
  bool contains(int64_t y, int64_t x) const { return y >= 0 && y < height && x >= 0 && x < width; }
};

/// A panel of an image's channels, on its way into the patch of a depthwise convolution.
struct BytePatch {
  Image<const uint8_t> from;
  Image<float> to;
  int64_t channels;
  bool is_signed;
  uint8_t zero;  ///< 128 larger, if the bytes are signed.
};

/// One output row of a pool.
struct PoolRow {
  Image<const float> input;
  Image<float> output;
  int64_t y;
  int64_t channels;
  const WindowAxis* window;
  bool takes_maximum;
};

/// One output plane of a pool over a volume of one channel. Both are dense.
struct PoolPlane {
  const float* input;
  std::array<int64_t, 3> extents;  ///< Of the input.
  const WindowAxis* window;        ///< The last has a stride of 1 or 2.
  bool takes_maximum;
  int64_t z;
  Image<float> output;
  /// For each output row, room for a padded input row and for two vectors more.
  float* lines;
  int64_t line_stride;
};

/// Where a Winograd tile lies: its corner, which may be outside the image, and its channels.
template <class Float>
struct TileSite {
  Image<Float> image;
  int64_t y;
  int64_t x;
  int64_t channels;
};

/// Up to this many, transforming the weights again for every four beats storing them.
inline constexpr int64_t most_few_tiles = 8;

/// The products of all planes of a few square tiles with one panel of plain weights.
struct FewTiles {
  /// A float of a tile's plane lies at tile * tile_stride + plane * plane_stride, plus its channel.
  struct Planes {
    float* first;
    int64_t tile_stride;
    int64_t plane_stride;
  };

  int64_t tiles;
  int64_t channels;
  Planes inputs;
  const float* panel;
  const float* next_panel;
  int64_t width;
  Planes sums;
};

/// The 8 pixels that a tile along one axis reads. Those before `first` and from `last` on are zero.
struct LineSite {
  const float* pixels;  ///< Number `first`.
  int64_t stride;
  int64_t first;
  int64_t last;
  int64_t channels;
};

/// `count` weights of each tap. Taps from `used` on are zero.
struct LineWeights {
  const float* taps;
  int64_t tap_stride;
  int64_t used;
  int64_t count;
};

/// The transforms of a tile along one axis, for one number of taps. As for a square one.
struct LineTransforms {
  void (*input)(const LineSite& site, float* planes, int64_t plane_stride);
  void (*weights)(const LineWeights& weights, float* planes, int64_t plane_stride);
  bool (*output)(const float* planes, int64_t plane_stride, const RowSet& pixels,
                 const Finish& finish);
};

/// `rows` rows of `columns`, reduced along one of the two.
struct ColumnReduction {
  const float* input;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  float* output;
  float divisor;
};

/// C = A B, all row-major. Those of B and C lie `stride` apart.
struct DoubleProduct {
  const double* a;
  const double* b;
  double* c;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  int64_t stride;
};

/// Positions [first, last) of a `kind::Blend` from [blocks, extent, inner] to [blocks, positions,
/// inner].
struct BlendedRows {
  const float* input;
  const int64_t* indices;
  const float* weights;
  float* output;
  int64_t blocks;
  int64_t extent;
  int64_t positions;
  int64_t inner;
  int64_t taps;
  int64_t first;
  int64_t last;
};

/// The inputs of a panel of a convolution with narrow groups, on their way into its patch. There a
/// pixel has a stretch for each of a group's inputs, in which every output finds its own.
struct GroupedPatch {
  Image<const float> from;
  Image<float> to;
  int64_t outputs;
  int64_t group_inputs;
  int64_t group_outputs;  ///< No fewer, and a divisor of the lanes.
};

/// The softmax of scale * input + mask, row by row.
struct SoftmaxRows {
  const float* input;
  float* output;  ///< May be the input.
  int64_t rows;
  int64_t length;
  int64_t stride;
  float scale = 1;
  const float* mask = nullptr;
  int64_t mask_stride = 0;
  /// If not null, the rows are left undivided, and their sums go here.
  float* totals = nullptr;
};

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
