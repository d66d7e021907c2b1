#pragma once

// The bodies of the kernels of attention.cpp for a GPU.

#include <string_view>

namespace tercel::gpu {

/// A group takes some queries through the keys, 64 at a time. Its work-items are 16
/// across, and each has four of those keys, and then some columns, of its own queries.
inline constexpr std::string_view attention_tiles = R"(
#define DOWN (ITEMS / 16)
#define ROWS (DOWN * OWN_ROWS)
#define COLUMNS (16 * OWN_COLUMNS)
#define KEYS 64
#define SLAB 32
#define KEY_PITCH (KEYS + 4)
#define VALUE_SLAB (SLAB * KEYS / COLUMNS)
#define OWN(j) (j / 4 * 64 + across * 4 + j % 4)
    LOCAL f32 query_slab[SLAB][ROWS + 4] ALIGNED;
    LOCAL f32 slab[SLAB * KEY_PITCH] ALIGNED;
    LOCAL f32 weights[ROWS][KEY_PITCH] ALIGNED;
    LOCAL f32 peaks[ROWS][16] ALIGNED;
    const int across = ITEM % 16, own_row = ITEM / 16 * OWN_ROWS;
    const Index first_row = rest(GROUP, row_tiles) * ROWS, strip = quotient(GROUP, row_tiles);
    const Index first_column = rest(strip, column_tiles) * COLUMNS;
    const Index batch = quotient(strip, column_tiles);
    $move_operands
    f32 largest[OWN_ROWS], totals[OWN_ROWS], sums[OWN_ROWS][OWN_COLUMNS];
    EACH(i, OWN_ROWS) {
      largest[i] = -INFINITY;
      totals[i] = 0;
      EACH(j, OWN_COLUMNS) sums[i][j] = 0;
    }
    for (Index first_key = 0; first_key < keys; first_key += KEYS) {
      // The values are on their way while the scores are summed.
      f32 fetched[KEYS * COLUMNS / ITEMS], scores[OWN_ROWS][4];
      EACH(i, KEYS * COLUMNS / ITEMS) {
        const int at = ITEM + i * ITEMS;
        const Index key = first_key + at / COLUMNS, column = first_column + at % COLUMNS;
        fetched[i] = key < keys && column < columns ? VALUE(key, column) : 0;
      }
      EACH(i, OWN_ROWS) EACH(j, 4) scores[i][j] = 0;
      for (Index first = 0; first < features; first += SLAB) {
        const Index feature = first + ITEM % SLAB;
        EACH(i, ROWS * SLAB / ITEMS) {
          const int line = ITEM / SLAB + i * (ITEMS / SLAB);
          const bool exists = feature < features && first_row + line < queries;
          query_slab[ITEM % SLAB][line] = exists ? QUERY(first_row + line, feature) : 0;
        }
        EACH(i, KEYS * SLAB / ITEMS) {
          const int line = ITEM / SLAB + i * (ITEMS / SLAB);
          const bool exists = feature < features && first_key + line < keys;
          slab[ITEM % SLAB * KEY_PITCH + line] = exists ? KEY(first_key + line, feature) : 0;
        }
        BARRIER();
        PARTLY_UNROLLED for (int k = 0; k < SLAB; ++k) EACH(i, OWN_ROWS) EACH(j, 4) {
          scores[i][j] = multiply_add(query_slab[k][own_row + i], slab[k * KEY_PITCH + OWN(j)], scores[i][j]);
        }
        BARRIER();
      }

      EACH(i, OWN_ROWS) {
        const Index row = LEAST(first_row + own_row + i, queries - 1);
        f32 peak = largest[i];
        EACH(j, 4) {
          const Index key = first_key + OWN(j);
          const f32 product = scores[i][j];
          scores[i][j] = key < keys ? $score : -INFINITY;
          peak = fmax(peak, scores[i][j]);
        }
        peaks[own_row + i][across] = peak;
      }
      BARRIER();
      EACH(i, OWN_ROWS) {
        f32 peak = -INFINITY;
        EACH(j, 16) peak = fmax(peak, peaks[own_row + i][j]);
        const f32 factor = exp(largest[i] - BASE(peak));
        largest[i] = peak;
        totals[i] *= factor;
        EACH(j, OWN_COLUMNS) sums[i][j] *= factor;
        EACH(j, 4) {
          const f32 weight = exp(scores[i][j] - BASE(peak));
          weights[own_row + i][OWN(j)] = weight;
          totals[i] += weight;
        }
      }

      UNROLLED for (int first = 0; first < KEYS; first += VALUE_SLAB) {
        EACH(i, VALUE_SLAB * COLUMNS / ITEMS) {
          slab[ITEM + i * ITEMS] = fetched[first * COLUMNS / ITEMS + i];
        }
        BARRIER();
        PARTLY_UNROLLED for (int k = 0; k < VALUE_SLAB; ++k) EACH(i, OWN_ROWS) EACH(j, OWN_COLUMNS) {
          sums[i][j] = multiply_add(weights[own_row + i][first + k], slab[k * COLUMNS + OWN(j)], sums[i][j]);
        }
        BARRIER();
      }
    }

    EACH(i, OWN_ROWS) peaks[own_row + i][across] = totals[i];
    BARRIER();
    EACH(i, OWN_ROWS) {
      f32 total = 0;
      EACH(j, 16) total += peaks[own_row + i][j];
      EACH(j, OWN_COLUMNS) {
        const Index row = first_row + own_row + i, column = first_column + OWN(j);
        const f32 sum = sums[i][j];
        if (row < queries && column < columns) $finish
      }
    })";

/// With few queries, a group takes one of them and a stretch of keys, with four work-items
/// to each. It leaves in `parts` its sums, its total and its largest score.
inline constexpr std::string_view attention_stretches = R"(
#define KEYS (ITEMS / 4)
    LOCAL f32 shares[ITEMS];
    LOCAL f32 scores[KEYS];
    LOCAL f32 weights[KEYS];
    const Index first_key = rest(GROUP, stretches) * KEYS, line = quotient(GROUP, stretches);
    const Index row = rest(line, queries), batch = quotient(line, queries);
    $move_operands
    const int count = (int)LEAST(KEYS, keys - first_key);
    parts += GROUP * (columns + 2);
    f32 share = 0;
    if (ITEM / 4 < count) {
      PARTLY_UNROLLED for (Index feature = ITEM % 4; feature < features; feature += 4) {
        share = multiply_add(QUERY(row, feature), KEY(first_key + ITEM / 4, feature), share);
      }
    }
    shares[ITEM] = share;
    BARRIER();
    if (ITEM < count) {
      const Index key = first_key + ITEM;
      f32 product = 0;
      EACH(j, 4) product += shares[ITEM * 4 + j];
      scores[ITEM] = $score;
    }
    BARRIER();
    if (ITEM < count) {
      f32 largest = -INFINITY;
      for (int k = 0; k < count; ++k) largest = fmax(largest, scores[k]);
      weights[ITEM] = exp(scores[ITEM] - BASE(largest));
      if (ITEM == 0) parts[columns + 1] = largest;
    }
    BARRIER();
    // The total is the sum of one more column, of ones.
    for (Index column = ITEM; column <= columns; column += ITEMS) {
      f32 sum = 0;
      PARTLY_UNROLLED for (int k = 0; k < count; ++k) {
        sum = multiply_add(weights[k], column < columns ? VALUE(first_key + k, column) : 1, sum);
      }
      parts[column] = sum;
    })";

inline constexpr std::string_view attention_merge = R"(
    const Index column = rest(i, columns), line = quotient(i, columns);
    const Index row = rest(line, queries), batch = quotient(line, queries);
    $move_values
    parts += line * stretches * (columns + 2);
    f32 largest = -INFINITY, total = 0, sum = 0;
    PARTLY_UNROLLED for (Index k = 0; k < stretches; ++k) largest = fmax(largest, parts[k * (columns + 2) + columns + 1]);
    PARTLY_UNROLLED for (Index k = 0; k < stretches; ++k, parts += columns + 2) {
      const f32 factor = exp(parts[columns + 1] - BASE(largest));
      total = multiply_add(factor, parts[columns], total);
      sum = multiply_add(factor, parts[column], sum);
    }
    $finish)";

}  // namespace tercel::gpu
