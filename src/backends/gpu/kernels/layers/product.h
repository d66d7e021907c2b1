#pragma once

// The product that matmuls and convolutions share: for each of a batch, rows times columns, summed
// over the channels under each tap of a window.

#include <string>
#include <vector>

#include "backends/gpu/kernels/layers/operands.h"
#include "backends/gpu/source/tail.h"
#include "tercel/window.h"

namespace tercel::gpu {

struct Product {
  std::string name;
  const Group& group;
  /// Its values are [batch..., rows..., channels], where a window's rows are [images, spatial...].
  Inputs a;
  int batch_rank = 0;
  Window window;
  View result;
  /// In terms of `batch`, `row`, `column` and the number of `columns`. The last is the columns.
  std::vector<Coordinate> at;

  DType sum() const;
  int64_t batches() const;
  int64_t rows() const;
  int64_t channels() const { return a.values.layout.shape.back(); }
  int64_t depth() const;
};

/// `matrices` is [batch..., depth..., columns], and a processor's inputs have been widened.
void emit_product(PlanBuilder& builder, const Product& product, const View& matrices);
void emit_product(PlanBuilder& builder, const Product& product, const Weights& weights);

/// A kernel for a product, in which each group of work-items computes a tile of the result.
class ProductStep : public Step {
 public:
  /// Declares the operands, the spots, and `rows`, `columns`, `channels`, `depth` and `a_step`.
  ProductStep(PlanBuilder& builder, const Product& product, const Weights& weights, int lanes);

  /// Makes "$store" take lanes along the columns, as vector_tail.h describes. Not with splits.
  void store_vectors() { stores_vectors_ = true; }

  /// The body has `batch`, `first_row` and `first_column`, with `a` and `b` moved to the batch. It
  /// sums from `first_k` to `last_k`, and "$store" takes `value` to `row` and `column`. Several
  /// groups share a tile's depth if there are `splits`, and one more kernel then adds their sums.
  void launch_tiles(int tile_rows, int tile_columns, int64_t splits, int items,
                    std::string_view body);

 private:
  const Product& product_;
  int64_t columns_;
  int lanes_;
  bool stores_vectors_ = false;
};

// The forms. For a GPU:
void emit_tiled_product(PlanBuilder& builder, const Product& product, const Weights& weights);
/// No window.
void emit_streamed_product(PlanBuilder& builder, const Product& product, const Weights& weights);
// For a processor:
/// The weights are packed, or have a panel's width of contiguous columns.
void emit_vector_product(PlanBuilder& builder, const Product& product, const Weights& weights);
/// No window, and both operands are contiguous along the depth.
void emit_dot_products(PlanBuilder& builder, const Product& product, const Weights& weights);

}  // namespace tercel::gpu
