#pragma once

// The bodies of the kernels of attention.cpp for a processor.

#include <string_view>

namespace tercel::gpu {

/// Each lane is a query, so that nothing is summed across a vector.
inline constexpr std::string_view attention_query_vectors = R"(
#define KEYS 8
#define OF_QUERIES(type, AT) \
  gather_##type(&AT(first_row, key), AT##_STEP, LEAST(LANES, queries - first_row))
    const Index first_row = rest(GROUP, row_tiles) * LANES, batch = quotient(GROUP, row_tiles);
    $move_operands
    f32 inputs[ROOM][LANES], sums[ROOM][LANES], totals[LANES];
    ROLLED for (int lane = 0; lane < LANES; ++lane) {
      const Index row = LEAST(first_row + lane, queries - 1);
      ROLLED for (Index feature = 0; feature < features; ++feature) inputs[feature][lane] = QUERY(row, feature);
    }
    for (Index column = 0; column < columns; ++column) STORE((Vector)0, sums[column]);
    Vector largest = -INFINITY, running = 0;
    for (Index first_key = 0; first_key < keys; first_key += KEYS) {
      const int count = (int)LEAST(KEYS, keys - first_key);
      Vector products[KEYS];
      EACH(j, KEYS) products[j] = 0;
      ROLLED for (Index feature = 0; feature < features; ++feature) {
        EACH(j, KEYS) {
          const Vector key = KEY(first_key + LEAST(j, count - 1), feature);
          products[j] = multiply_add(LOAD(inputs[feature]), key, products[j]);
        }
      }
      Vector scores[KEYS];
      EACH(j, KEYS) scores[j] = products[j];
      Vector peak = largest;
      ROLLED for (int j = 0; j < count; ++j) {
        const Index key = first_key + j;
        const Vector product = scores[j];
        scores[j] = $score;
        peak = scores[j] > peak ? scores[j] : peak;
      }
      const Vector base = BASE(peak), factor = exp(largest - base);
      largest = peak;
      running *= factor;
      ROLLED for (int j = 0; j < count; ++j) {
        scores[j] = exp(scores[j] - base);
        running += scores[j];
      }
      ROLLED for (Index column = 0; column < columns; ++column) {
        Vector sum = LOAD(sums[column]) * factor;
        EACH(j, KEYS) {
          if (j < count) sum = multiply_add(scores[j], (Vector)VALUE(first_key + j, column), sum);
        }
        STORE(sum, sums[column]);
      }
    }
    STORE(running, totals);
    ROLLED for (Index lane = 0, row = first_row; lane < LANES && row < queries; ++lane, ++row) {
      ROLLED for (Index column = 0; column < columns; ++column) {
        const f32 sum = sums[column][lane], total = totals[lane];
        $finish
      }
    })";

/// With few queries, the vectors lie along the features, which are contiguous. The
/// last vector of a value overlaps the one before.
inline constexpr std::string_view attention_single_queries = R"(
#define KEYS (4 * LANES)
    const Index row = rest(GROUP, queries), batch = quotient(GROUP, queries);
    $move_operands
    const Index whole = features / LANES * LANES;
    f32 sums[ROOM], largest = -INFINITY, total = 0;
    for (Index next = 0; next < columns; next += LANES) STORE((Vector)0, sums + next);
    for (Index first_key = 0; first_key < keys; first_key += KEYS) {
      const int count = (int)LEAST(KEYS, keys - first_key);
      f32 scores[KEYS], peak = largest;
      for (int j = 0; j < KEYS; ++j) scores[j] = -INFINITY;
      for (int j = 0; j < count; ++j) {
        const Index key = first_key + j;
        Vector products = 0;
        ROLLED for (Index k = 0; k < whole; k += LANES) {
          products = multiply_add(LOAD(&QUERY(row, k)), LOAD(&KEY(key, k)), products);
        }
        f32 product = sum_of_lanes(products);
        ROLLED for (Index k = whole; k < features; ++k) product += QUERY(row, k) * KEY(key, k);
        scores[j] = $score;
        peak = scores[j] > peak ? scores[j] : peak;
      }
      const f32 factor = exp(largest - BASE(peak));
      largest = peak;
      total *= factor;
      for (int j = 0; j < count; j += LANES) {
        const Vector weights = exp(LOAD(scores + j) - BASE(peak));
        STORE(weights, scores + j);
        total += sum_of_lanes(weights);
      }
      for (Index next = 0; next < columns; next += LANES) {
        const Index column = LEAST(next, columns - LANES);
        Vector sum = LOAD(sums + next) * factor;
        for (int j = 0; j < count; ++j) {
          sum = multiply_add((Vector)scores[j], LOAD(&VALUE(first_key + j, column)), sum);
        }
        STORE(sum, sums + next);
      }
    }
    const Index unshifted = columns / LANES * LANES;
    ROLLED for (Index column = 0; column < columns; ++column) {
        const f32 sum = sums[column < unshifted ? column : column + unshifted + LANES - columns];
      $finish
    })";

}  // namespace tercel::gpu
