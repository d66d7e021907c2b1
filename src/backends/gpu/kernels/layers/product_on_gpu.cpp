// The forms of a product for groups of work-items that share local memory.

#include <algorithm>

#include "backends/gpu/kernels/layers/product.h"
#include "backends/gpu/kernels/layers/vectors.h"

namespace tercel::gpu {
namespace {

/// How a group's work-items are arranged, and the sums that each keeps in registers.
struct Tile {
  int across;
  int down;
  int own_rows;
  int own_columns = 4;
  int slab = 16;  ///< The depth that is staged at a time.

  int rows() const { return down * own_rows; }
  int columns() const { return across * own_columns; }
};

int64_t tile_count(const Product& product, int64_t columns, int tile_rows, int tile_columns) {
  return product.batches() * ceil_div(product.rows(), tile_rows) * ceil_div(columns, tile_columns);
}

// More sums to a work-item mean fewer reads of local memory, but fewer groups. Two slabs of each
// operand fit the 32 KB that every device has.
Tile tile_for(const Product& product, int64_t columns, const Traits& traits) {
  const int items = traits.group_items;
  const auto gives_each_unit = [&](const Tile& tile, int64_t groups) {
    return product.rows() > tile.rows() / 2 &&
           tile_count(product, columns, tile.rows(), tile.columns()) >=
               groups * traits.compute_units;
  };
  const Tile small{16, items / 16, 2};
  if (size_of(product.sum()) > 4) return small;
  if (columns <= 16) return {4, items / 4, 2};
  if (columns <= 32) return {8, items / 8, 2};
  const Tile large{16, items / 16, 8, 8, 8};
  const bool fills_large = round_up(columns, large.columns()) * 4 <= columns * 5;
  if (fills_large && gives_each_unit(large, 2)) return large;
  const Tile medium{16, items / 16, 4};
  const bool will_split = product.depth() >= 1024 && product.rows() > small.rows();
  return gives_each_unit(medium, 1) || will_split ? medium : small;
}

/// Enough to give each compute unit two groups, while each still has that much depth to sum.
int64_t splits_for(const Product& product, int64_t tiles, int64_t least_depth,
                   const Traits& traits) {
  if (tiles >= traits.compute_units) return 1;
  const int64_t splits = std::min(2 * traits.compute_units / tiles, product.depth() / least_depth);
  return std::max<int64_t>(splits, 1);
}

// While one slab of each operand is multiplied out of local memory, the next is on its way to
// registers, so there is one barrier to a slab. A work-item fetches one depth of several lines, and
// its own rows and columns come in runs of up to four, which are one read of local memory.
constexpr std::string_view tiled = R"(
#define FETCHED_LINES (ITEMS / SLAB)
#define OWN(i, count, item, items) (i / 4 * 4 * (items) + (item) * LEAST(count, 4) + i % 4)
#define OWN_ROW(i) OWN(i, OWN_ROWS, ITEM / ACROSS, ITEMS / ACROSS)
#define OWN_COLUMN(j) OWN(j, OWN_COLUMNS, ITEM % ACROSS, ACROSS)
    LOCAL $sum a_slabs[2][SLAB][ROWS + 4] ALIGNED;
    LOCAL $sum b_slabs[2][SLAB][COLUMNS + 4] ALIGNED;
    const int a_k = A_RUNS_DOWN ? ITEM % SLAB : ITEM / FETCHED_LINES;
    const int a_line = A_RUNS_DOWN ? ITEM / SLAB : ITEM % FETCHED_LINES;
    const int b_k = B_RUNS_DOWN ? ITEM % SLAB : ITEM / FETCHED_LINES;
    const int b_line = B_RUNS_DOWN ? ITEM / SLAB : ITEM % FETCHED_LINES;
    Spot places[ROWS / FETCHED_LINES];
    EACH(i, ROWS / FETCHED_LINES) {
      const Index row = LEAST(first_row + a_line + i * FETCHED_LINES, rows - 1);
      const Spot place = $place;
      places[i] = place;
    }
    $sum sums[OWN_ROWS][OWN_COLUMNS];
    EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS) sums[i][j] = 0;

    int side = 0;
    for (Index next = first_k; next < last_k + SLAB; next += SLAB, side ^= 1) {
      const Index tap_index = HAS_WINDOW ? quotient(next + a_k, channels) : 0;
      const Index channel = next + a_k - tap_index * channels;
      const Spot tap = $tap;
      $a_type elements[ROWS / FETCHED_LINES];
      EACH(i, ROWS / FETCHED_LINES) {
        const Spot place = places[i];
        elements[i] = next + a_k < last_k && $is_inside ? a[$offset + channel * a_step] : $a_padding;
      }
      const Index w = quotient(next + b_k, PARTS);
      const int part = b_k % PARTS;
      $b_type words[COLUMNS / FETCHED_LINES];
      EACH(j, COLUMNS / FETCHED_LINES) {
        const Index column = LEAST(first_column + b_line + j * FETCHED_LINES, columns - 1);
        words[j] = next + b_k < last_k ? b[$b_column + w * b_step] : 0;
      }

      if (next > first_k) {
        PARTLY_UNROLLED for (int k = 0; k < SLAB; ++k) EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS) {
          sums[i][j] = multiply_add(a_slabs[side ^ 1][k][OWN_ROW(i)], b_slabs[side ^ 1][k][OWN_COLUMN(j)], sums[i][j]);
        }
      }

      EACH(i, ROWS / FETCHED_LINES) {
        const $a_type element = elements[i];
        a_slabs[side][a_k][a_line + i * FETCHED_LINES] = $input;
      }
      EACH(j, COLUMNS / FETCHED_LINES) {
        const Index column = LEAST(first_column + b_line + j * FETCHED_LINES, columns - 1);
        const $b_type word = words[j];
        b_slabs[side][b_k][b_line + j * FETCHED_LINES] = next + b_k < last_k ? $weight : 0;
      }
      BARRIER();
    }

    EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS) {
      const Index row = first_row + OWN_ROW(i), column = first_column + OWN_COLUMN(j);
      const $sum value = sums[i][j];
      if (row < rows && column < columns) $store
    })";

// A group takes one panel. Four work-items lie across it, each reading four words at once, and the
// others share its depth. Several runs are in flight at once, which hides the latency of memory.
constexpr std::string_view streamed = R"(
#define SHARES (ITEMS / 4)
    typedef struct __attribute__((aligned(4 * sizeof($b_type)))) { $b_type at[4]; } Run;
    LOCAL $sum shares[SHARES][ROWS * COLUMNS] ALIGNED;
    const Index own_column = first_column + ITEM % 4 * 4;
    Index starts[ROWS];
    $sum sums[ROWS][4];
    EACH(i, ROWS) {
      const Index row = LEAST(first_row + i, rows - 1);
      const Spot place = $place;
      starts[i] = (Index)place.offset;
      EACH(j, 4) sums[i][j] = 0;
    }
    const Index last_w = quotient(last_k - 1, PARTS);
    for (Index next = quotient(first_k, PARTS) + ITEM / 4; next <= last_w; next += RUNS * SHARES) {
      Run runs[RUNS];
      EACH(run, RUNS) {
        const Index w = LEAST(next + run * SHARES, last_w);
#if IS_PACKED
        const Index column = own_column;
        runs[run] = *(GLOBAL const Run*)(b + $b_column + w * b_step);
#else
        EACH(j, 4) {
          const Index column = LEAST(own_column + j, columns - 1);
          runs[run].at[j] = b[$b_column + w * b_step];
        }
#endif
      }
      EACH(run, RUNS) EACH(part, PARTS) EACH(i, ROWS) {
        const Index w = LEAST(next + run * SHARES, last_w), k = (next + run * SHARES) * PARTS + part;
        const $a_type element = k < last_k ? a[starts[i] + k * a_step] : $a_padding;
        EACH(j, 4) {
          const Index column = own_column + j;
          const $b_type word = runs[run].at[j];
          const $sum weight = $weight;
          sums[i][j] = multiply_add($input, k < last_k ? weight : 0, sums[i][j]);
        }
      }
    }
    EACH(i, ROWS) EACH(j, 4) shares[ITEM / 4][i * COLUMNS + ITEM % 4 * 4 + j] = sums[i][j];
    BARRIER();
    const Index row = first_row + ITEM / COLUMNS, column = first_column + ITEM % COLUMNS;
    if (ITEM < ROWS * COLUMNS && row < rows && column < columns) {
      $sum value = 0;
      for (int share = 0; share < SHARES; ++share) value += shares[share][ITEM];
      $store
    })";

}  // namespace

void emit_tiled_product(PlanBuilder& builder, const Product& product, const Weights& weights) {
  const Traits& traits = builder.traits();
  const Tile tile = tile_for(product, weights.columns, traits);
  const int64_t tiles = tile_count(product, weights.columns, tile.rows(), tile.columns());
  ProductStep step(builder, product, weights, 1);
  define_constants(step, {{"ACROSS", tile.across},
                          {"OWN_ROWS", tile.own_rows},
                          {"OWN_COLUMNS", tile.own_columns},
                          {"SLAB", tile.slab},
                          {"A_RUNS_DOWN", product.a.values.layout.strides.back() == 1},
                          {"B_RUNS_DOWN", weights.is_depth_contiguous()}});
  step.launch_tiles(tile.rows(), tile.columns(), splits_for(product, tiles, 8 * tile.slab, traits),
                    traits.group_items, tiled);
}

void emit_streamed_product(PlanBuilder& builder, const Product& product, const Weights& weights) {
  const Traits& traits = builder.traits();
  const int rows = product.rows() > 1 && size_of(product.sum()) == 4 ? 4 : 1;
  const int columns = panel_width(traits, product.sum(), weights.columns);
  const int64_t tiles = tile_count(product, weights.columns, rows, columns);
  ProductStep step(builder, product, weights, 1);
  const int runs = (weights.parts() == 1 ? 8 : 2) / (rows == 1 ? 1 : 2);
  define_constants(step, {{"IS_PACKED", weights.is_packed()}, {"RUNS", runs}});
  step.launch_tiles(rows, columns, splits_for(product, tiles, 2048, traits), traits.group_items,
                    streamed);
}

}  // namespace tercel::gpu
