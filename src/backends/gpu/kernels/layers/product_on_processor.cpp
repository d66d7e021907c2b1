// The forms of a product for a work-item that has a core to itself, and sums in its vectors.

#include "backends/gpu/kernels/layers/product.h"
#include "backends/gpu/kernels/layers/vectors.h"
#include "backends/gpu/source/expressions.h"

namespace tercel::gpu {
namespace {

// Rows are read in place, and one that falls in the padding reads zeros. Weights that are not
// packed have nothing after their last column, so their last tile overlaps the one before.
constexpr std::string_view tiles = R"(
#define VECTORS (COLUMNS / LANES)
    const Index left = IS_PACKED ? first_column : LEAST(first_column, columns - COLUMNS);
    Spot places[ROWS];
    Vector sums[ROWS][VECTORS];
    EACH(i, ROWS) {
      const Index row = LEAST(first_row + i, rows - 1);
      const Spot place = $place;
      places[i] = place;
      EACH(j, VECTORS) sums[i][j] = 0;
    }
    {
      const Index column = left;
      b += $b_column;
    }
    for (Index tap_index = 0; tap_index * channels < depth; ++tap_index) {
      const Spot tap = $tap;
      GLOBAL const $sum* lines[ROWS];
      EACH(i, ROWS) {
        const Spot place = places[i];
        lines[i] = $is_inside ? a + $offset : $padding;
      }
      ROLLED for (Index w = 0; w * PARTS < channels; ++w, b += b_step) {
        $each_part {
          Vector weights[VECTORS];
          EACH(j, VECTORS) {
            const Index column = left + j * LANES;
            const VECTOR($b_type) word = LOAD(b + j * LANES);
            weights[j] = $weight;
          }
          EACH(i, ROWS) {
            const Vector input = lines[i][(w * PARTS + part) * a_step];
            EACH(j, VECTORS) sums[i][j] = multiply_add(input, weights[j], sums[i][j]);
          }
        }
      }
    }
    $sum values[ROWS][COLUMNS + (IS_PACKED ? 0 : LANES)];
    EACH(i, ROWS) EACH(j, VECTORS) STORE(sums[i][j], values[i] + j * LANES);
    const Index last_row = LEAST(first_row + ROWS, rows);
    const Index last_column = LEAST(first_column + COLUMNS, columns);
    ROLLED for (Index row = first_row; row < last_row; ++row) {
      ROLLED for (Index first = first_column; first < last_column; first += LANES) {
        const Index count = LEAST(LANES, last_column - first);
        const Vector total = LOAD(values[row - first_row] + (first - left));
        $store
      }
    })";

constexpr std::string_view dots = R"(
    GLOBAL const $sum* lines[ROWS];
    GLOBAL const $b_type* others[COLUMNS];
    Vector sums[ROWS][COLUMNS];
    EACH(i, ROWS) {
      const Index row = LEAST(first_row + i, rows - 1);
      const Spot place = $place;
      lines[i] = a + (Index)place.offset;
      EACH(j, COLUMNS) sums[i][j] = 0;
    }
    EACH(j, COLUMNS) {
      const Index column = LEAST(first_column + j, columns - 1);
      others[j] = b + $b_column;
    }
    const Index whole = depth / LANES * LANES;
    for (Index k = 0; k < whole; k += LANES) {
      EACH(j, COLUMNS) {
        const VECTOR($b_type) word = LOAD(others[j] + k);
        EACH(i, ROWS) sums[i][j] = multiply_add(LOAD(lines[i] + k), $weight, sums[i][j]);
      }
    }
    $sum values[ROWS][COLUMNS];
    EACH(i, ROWS) EACH(j, COLUMNS) values[i][j] = sum_of_lanes(sums[i][j]);
    ROLLED for (Index i = 0, row = first_row; i < ROWS && row < rows; ++i, ++row) {
      ROLLED for (Index j = 0, column = first_column; j < COLUMNS && column < columns; ++j, ++column) {
        $sum value = values[i][j];
        ROLLED for (Index k = whole; k < depth; ++k) value += lines[i][k] * $last_weight;
        $store
      }
    })";

}  // namespace

void emit_vector_product(PlanBuilder& builder, const Product& product, const Weights& weights) {
  const DType sum = product.sum();
  ProductStep step(builder, product, weights, lanes_for(builder.traits(), sum));
  define_constants(step, {{"IS_PACKED", weights.is_packed()}});
  step.store_vectors();
  step.define("padding", product.window.empty()
                             ? "a"
                             : step.read(builder.folded(full(sum, {product.channels()}, 0))));
  step.define("each_part",
              weights.parts() == 1
                  ? "EACH(part, 1)"
                  : "for (int part = 0; part < LEAST(PARTS, channels - w * PARTS); ++part)");
  step.launch_tiles(product.rows() == 1 ? 1 : 6,
                    panel_width(builder.traits(), sum, weights.columns), 1, 1, tiles);
}

void emit_dot_products(PlanBuilder& builder, const Product& product, const Weights& weights) {
  ProductStep step(builder, product, weights, lanes_for(builder.traits(), product.sum()));
  step.define("last_weight", converted(weights.words.dtype, product.sum(), "others[j][k]"));
  step.launch_tiles(product.rows() == 1 ? 1 : 4, weights.columns == 1 ? 1 : 4, 1, 1, dots);
}

}  // namespace tercel::gpu
