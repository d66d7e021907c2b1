#include "backends/gpu/kernels/layers/product.h"

#include "backends/gpu/kernels/layers/spots.h"
#include "backends/gpu/kernels/layers/vector_tail.h"
#include "backends/gpu/kernels/layers/vectors.h"
#include "backends/gpu/source/expressions.h"
#include "graph/builder/windows.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

// Up to here each weight is used too seldom to repay staging or packing it.
constexpr int64_t few_rows = 16;

Layout rows_of(const Product& product) {
  const Layout& layout = product.a.values.layout;
  return layout.axes(product.batch_rank, layout.rank() - 1);
}

Shape places_of(const Product& product) {
  const Shape& shape = product.result.layout.shape;
  return shape.range(2, shape.size());
}

void define_store(Step& step, const Product& product) {
  step.define("store", store_through_tail(
                           step, product.group, product.result, product.at,
                           converted(product.sum(), product.group.anchor().dtype(), "value")));
}

/// Adds up `parts`, which is [splits, batches, rows, columns].
void emit_total(PlanBuilder& builder, const Product& product, const View& parts) {
  const Shape& shape = parts.layout.shape;
  Step step(builder);
  step.read(parts, "parts");
  step.number(shape[0], "splits");
  step.number(shape[2], "rows");
  step.number(shape[3], "columns");
  step.number(parts.layout.strides[0], "size");
  step.define("sum", type_name(parts.dtype));
  define_store(step, product);
  step.launch_each(product.name + " total", 0, parts.layout.strides[0], R"(
    const Index column = rest(i, columns), line = quotient(i, columns);
    const Index row = rest(line, rows), batch = quotient(line, rows);
    $sum value = 0;
    for (Index split = 0; split < splits; ++split) value += parts[split * size + i];
    $store)");
}

/// [batch..., depth, columns], where they are if their depth is evenly spaced.
Weights unpacked(PlanBuilder& builder, View matrices, const Product& product) {
  const int64_t columns = matrices.layout.shape.back();
  Shape shape = matrices.layout.shape.range(0, product.batch_rank);
  shape.push_back(product.depth());
  shape.push_back(columns);
  if (!matrices.layout.reshaped(shape)) matrices = builder.row_major(matrices);
  return {matrices.with(*matrices.layout.reshaped(shape)), product.batch_rank, columns};
}

}  // namespace

DType Product::sum() const { return sum_type(group.anchor().dtype()); }

int64_t Product::batches() const {
  return element_count(a.values.layout.shape.range(0, batch_rank));
}

int64_t Product::rows() const {
  const Shape shape = rows_of(*this).shape;
  return window.empty() ? element_count(shape) : shape[0] * element_count(places_of(*this));
}

int64_t Product::depth() const { return tap_count(window) * channels(); }

void emit_product(PlanBuilder& builder, const Product& product, const View& matrices) {
  const Layout& layout = matrices.layout;
  const int64_t columns = layout.shape.back();
  const int width = panel_width(builder.traits(), product.sum(), columns);
  const bool is_constant = static_cast<bool>(builder.constant_behind(matrices));
  if (!uses_vectors(builder.traits())) {
    emit_product(builder, product,
                 is_constant ? packed(builder, matrices, product.batch_rank, width)
                             : unpacked(builder, matrices, product));
    return;
  }
  const bool is_read_in_place = !is_constant && product.rows() <= few_rows;
  const bool suits_dots = product.window.empty() && product.a.values.layout.strides.back() == 1 &&
                          layout.strides[layout.rank() - 2] == 1;
  if (suits_dots && (is_read_in_place || columns == 1)) {
    emit_dot_products(builder, product, unpacked(builder, matrices, product));
  } else if (is_read_in_place && layout.strides.back() == 1 && columns >= width) {
    emit_vector_product(builder, product, unpacked(builder, matrices, product));
  } else {
    emit_vector_product(builder, product, packed(builder, matrices, product.batch_rank, width));
  }
}

void emit_product(PlanBuilder& builder, const Product& product, const Weights& weights) {
  if (uses_vectors(builder.traits())) {
    emit_vector_product(builder, product, weights);
  } else if (product.rows() <= few_rows && product.window.empty()) {
    emit_streamed_product(builder, product, weights);
  } else {
    emit_tiled_product(builder, product, weights);
  }
}

ProductStep::ProductStep(PlanBuilder& builder, const Product& product, const Weights& weights,
                         int lanes)
    : Step(builder), product_(product), columns_(weights.columns), lanes_(lanes) {
  const Layout& a = product.a.values.layout;
  define_vectors(*this, product.sum(), lanes);
  product.a.declare(*this, product.sum());
  weights.declare(*this, product.sum());
  if (product.window.empty()) {
    define_spots(*this, rows_of(product));
  } else {
    define_spots(*this, rows_of(product), product.window, places_of(product));
  }
  define_constants(*this, {{"HAS_WINDOW", !product.window.empty()}});
  number(product.rows(), "rows");
  number(columns_, "columns");
  number(product.channels(), "channels");
  number(product.depth(), "depth");
  if (a.is_contiguous_along(a.rank() - 1)) {
    define_constants(*this, {{"a_step", 1}});
  } else {
    number(a.strides.back(), "a_step");
  }
  define("a_batch", offset(a.axes(0, product.batch_rank), "batch"));
}

// Neighbouring groups share their weights or, if all of those stay in a cache, their inputs.
void ProductStep::launch_tiles(int tile_rows, int tile_columns, int64_t splits, int items,
                               std::string_view body) {
  constexpr int64_t most_parts = 16;  // no word is split
  const int64_t span = round_up(ceil_div(product_.depth(), splits), most_parts);
  splits = ceil_div(product_.depth(), span);
  const int64_t row_tiles = ceil_div(product_.rows(), tile_rows);
  const int64_t column_tiles = ceil_div(columns_, tile_columns);
  constexpr int64_t cached_weights = 64 << 10;
  number(product_.depth() * columns_ <= cached_weights ? column_tiles : 1, "band");
  number(row_tiles, "row_tiles");
  number(column_tiles, "column_tiles");
  define_constants(*this, {{"ROWS", tile_rows}, {"COLUMNS", tile_columns}});
  View parts;
  if (splits == 1) {
    define("share", "const Index batch = layer, first_k = 0, last_k = depth;");
    if (stores_vectors_) {
      define("store", store_lanes_through_tail(*this, product_.group, product_.result, product_.at,
                                               product_.at.back().axes[0], product_.sum(), lanes_));
    } else {
      define_store(*this, product_);
    }
  } else {
    parts = builder().temporary(
        product_.sum(), Layout::row_major({splits, product_.batches(), product_.rows(), columns_}));
    write(parts, "parts");
    number(product_.batches(), "batches");
    number(span, "span");
    define("share",
           R"(const Index batch = rest(layer, batches), first_k = quotient(layer, batches) * span;
    const Index last_k = LEAST(first_k + span, depth);)");
    define("store", "parts[(layer * rows + row) * columns + column] = value;");
  }
  define("body", body);
  launch(product_.name, flop_count(product_.group.anchor()),
         {splits * product_.batches() * column_tiles * row_tiles, items}, R"(
    const Index tier = quotient(GROUP, band), first_row = rest(tier, row_tiles) * ROWS;
    const Index strip = quotient(tier, row_tiles) * band + rest(GROUP, band);
    const Index first_column = rest(strip, column_tiles) * COLUMNS;
    const Index layer = quotient(strip, column_tiles);
    $share
    a += $a_batch;
    b += $b_batch;
    $body)");
  if (splits > 1) emit_total(builder(), product_, parts);
}

}  // namespace tercel::gpu
