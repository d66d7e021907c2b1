// The register-tiled product under every dense layer and convolution.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

constexpr int unroll = 4;

/// Walks over the upcoming weights at a pace that ends with the product.
struct Prefetcher {
  const char* next;
  int64_t step;

  HWY_INLINE void fetch() {
    __builtin_prefetch(next, 0, 2);
    next += step;
  }
};

/// Per turn of the unrolled loop: half of what it reads, since tiles come in numbers.
constexpr int fetches_per_turn(int vectors) {
  return static_cast<int>(std::max<int64_t>(1, unroll * vectors * lanes / floats_per_line / 2));
}

template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const PanelProduct& p, int64_t row, Prefetcher& prefetcher) {
  // Two multipliers with a latency of up to five need ten independent sums. Small tiles get them
  // by dealing the depth out to several chains.
  constexpr int chains = std::clamp((panel_vectors == 4 ? 24 : 12) / (Rows * Vectors), 1,
                                    Rows <= 3             ? 4
                                    : Rows * Vectors <= 6 ? 2
                                                          : 1);
  Vector sums[chains][Rows][Vectors];
  const float* a[Rows];
  TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
    a[r] = p.a + p.a_rows[row + r];
    TERCEL_UNROLL for (int i = 0; i < chains * Vectors; ++i) {
      sums[i / Vectors][r][i % Vectors] = splat(0);
    }
  }

  const int64_t* offsets = p.c.offsets + row;
  if (p.c_is_cold) {
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r)
        prefetch_results<Vectors>(p.c.base, p.finish, offsets[r]);
  }

  constexpr int fetches = fetches_per_turn(Vectors);
  const float* b = p.b;
  const auto advance = [&](int chain, int64_t k) __attribute__((always_inline)) {
    Vector weights[Vectors];
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = load(b + v * lanes);
    b += Vectors * lanes;
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      const Vector input = splat(a[r][k]);
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
        accumulate(sums[chain][r][v], input, weights[v]);
      }
    }
  };
  for (const Run& run : p.runs) {
    if constexpr (chains > 1 && Rows <= 3) {
      // So few rows are bound by memory, which delivers more to several streams than to one.
      const int64_t part = run.length / chains;
      const float* start = b;
      for (int64_t k = 0; k < part; ++k) {
        TERCEL_UNROLL for (int chain = 0; chain < chains; ++chain) {
          b = start + (chain * part + k) * Vectors * lanes;
          advance(chain, run.offset + chain * part + k);
        }
      }
      for (int64_t k = chains * part; k < run.length; ++k) advance(0, run.offset + k);
      continue;
    }
    const int64_t end = run.offset + run.length;
    int64_t k = run.offset;
    for (; k + unroll <= end; k += unroll) {
      TERCEL_UNROLL for (int i = 0; i < fetches; ++i) prefetcher.fetch();
      TERCEL_UNROLL for (int i = 0; i < unroll; ++i) advance(i % chains, k + i);
    }
    for (; k < end; ++k) advance(0, k);
  }

  TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
    const int r = i / Vectors;
    const int v = i % Vectors;
    TERCEL_UNROLL for (int chain = 1; chain < chains; ++chain) sums[0][r][v] += sums[chain][r][v];
  }
  if (p.accumulates) {
    TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
      const int v = i % Vectors;
      const int64_t count = v < Vectors - 1 ? lanes : p.c.columns - v * lanes;
      sums[0][i / Vectors][v] += load(p.c.base + offsets[i / Vectors] + v * lanes, count);
    }
  }
  store_tile(sums[0], p.finish, p.c.base, offsets, Rows, p.c.columns);
}

/// `count` tiles, from `row` on.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const PanelProduct& p, int64_t row, int64_t count,
                                 Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  for (; count > 0; --count, row += Rows) multiply_tile<Rows, Vectors>(p, row, prefetcher);
  shared = prefetcher;
}

template <int... Index>
constexpr auto tile_table(std::integer_sequence<int, Index...>) {
  return std::array{multiply_tiles<Index / panel_vectors + 1, Index % panel_vectors + 1>...};
}

void multiply(const PanelProduct& p) {
  static constexpr auto table =
      tile_table(std::make_integer_sequence<int, tile_rows * panel_vectors>());
  const auto vectors = static_cast<int>((p.c.columns + lanes - 1) / lanes);
  const auto with_rows = [&](int rows) { return table[(rows - 1) * panel_vectors + vectors - 1]; };

  // Tiles of even height: 16 rows go as 6 + 5 + 5, since a tile of 4 cannot fill the multipliers.
  const auto rows = static_cast<int>(p.c.rows);
  const int tiles = (rows + tile_rows - 1) / tile_rows;
  const int height = (rows + tiles - 1) / tiles;
  const int tall = rows - tiles * (height - 1);

  Prefetcher prefetcher{reinterpret_cast<const char*>(p.b), 0};
  if (!p.upcoming.empty()) {
    int64_t turns = 0;
    for (const Run& run : p.runs) turns += run.length / unroll;
    const int64_t fetches = std::max<int64_t>(1, turns * tiles * fetches_per_turn(vectors));
    const int64_t step = (std::ssize(p.upcoming) * int64_t{sizeof(float)} + fetches - 1) / fetches;
    prefetcher = {reinterpret_cast<const char*>(p.upcoming.data()), std::min<int64_t>(step, 64)};
  }
  with_rows(height)(p, 0, tall, prefetcher);
  if (tall < tiles) with_rows(height - 1)(p, int64_t{tall} * height, tiles - tall, prefetcher);
}

HWY_FLATTEN void dot_rows(const float* x, const float* rows, int64_t stride, int64_t count,
                          int64_t length, float* out) {
  for (int64_t r = 0; r < count; ++r, rows += stride) {
    Vector sum = splat(0);
    for_each_vector(length, [&](int64_t i, int64_t n) {
      sum = hn::MulAdd(load(x + i, n), load(rows + i, n), sum);
    });
    out[r] = sum_of(sum);
  }
}

template <int Vectors>
HWY_INLINE void mix_columns(const float* weights, const ColumnReduction& mix, int64_t column,
                            int64_t last_count) {
  Vector sums[Vectors];
  TERCEL_UNROLL for (Vector& sum : sums) sum = splat(0);
  for (int64_t r = 0; r < mix.rows; ++r) {
    const float* row = mix.input + r * mix.row_stride + column;
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[v] = hn::MulAdd(splat(weights[r]), load(row + v * lanes, last_count), sums[v]);
    }
  }
  TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
    store(sums[v] / splat(mix.divisor), mix.output + column + v * lanes, last_count);
  }
}

void mix_rows(const float* weights, const ColumnReduction& mix) {
  int64_t column = 0;
  for (; column + 4 * lanes <= mix.columns; column += 4 * lanes) {
    mix_columns<4>(weights, mix, column, lanes);
  }
  for (; column < mix.columns; column += lanes) {
    mix_columns<1>(weights, mix, column, mix.columns - column);
  }
}

void provide_products(Routines& routines) {
  routines.lanes = lanes;
  routines.panel_width = panel_width;
  routines.multiply = multiply;
  routines.dot_rows = dot_rows;
  routines.mix_rows = mix_rows;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_products)
#endif
