// The register-tiled product under every dense layer and convolution.
//
// A `Format` says what the 32-bit words of A and B hold. It has
//   column_bytes            what one column takes in a row of B,
//   load(b)                 a vector of B,
//   accumulate(sum, a, b)   the step,
//   add(sum, sum)           for its type of sums, and
//   finishes                whether results get their epilogue here, or go out as bare vectors.
// In place of the first four, it may have a `sum` that stands in for `sum_tile`. With a `prefetch`
// and a `store`, it puts the sums away itself, and a `start` gives what they start from.

#if defined(TERCEL_SIMD_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_TILE_INL_H
#undef TERCEL_SIMD_TILE_INL_H
#else
#define TERCEL_SIMD_TILE_INL_H
#endif

#include "backends/cpu/simd/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

inline constexpr int unroll = 4;

/// Walks over the upcoming weights at a pace that ends with the product.
struct Prefetcher {
  const std::byte* next;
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

/// Two multipliers with a latency of up to five need ten independent sums. Small tiles get them by
/// dealing the depth out to several chains.
constexpr int chain_count(int rows, int vectors) {
  const int wanted = rows <= streaming_rows ? 4 : rows * vectors <= 6 ? 2 : 1;
  return std::clamp(tile_rows * panel_vectors / (rows * vectors), 1, wanted);
}

template <class Format, int Rows, int Vectors>
HWY_INLINE void sum_tile(const PanelProduct& p, int64_t row, Prefetcher& prefetcher,
                         Vector (&results)[Rows][Vectors]) {
  constexpr int chains = chain_count(Rows, Vectors);
  constexpr int fetches = fetches_per_turn(Vectors);
  constexpr int64_t vector_bytes = lanes * Format::column_bytes;
  Vector sums[chains][Rows][Vectors];
  const float* a[Rows];
  TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
    a[r] = p.a + p.a_rows[row + r];
    TERCEL_UNROLL for (int i = 0; i < chains * Vectors; ++i) {
      sums[i / Vectors][r][i % Vectors] = splat(0);
    }
    if constexpr (requires { Format::start(p, 0); }) {
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) sums[0][r][v] = Format::start(p, v);
    }
  }

  const auto* b = static_cast<const std::byte*>(p.b);
  const auto advance = [&](int chain, int64_t k) __attribute__((always_inline)) {
    Vector weights[Vectors];
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = Format::load(b + v * vector_bytes);
    b += Vectors * vector_bytes;
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      const Vector input = splat(a[r][k]);
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
        Format::accumulate(sums[chain][r][v], input, weights[v]);
      }
    }
  };
  for (const Run& run : p.runs) {
    const int64_t end = run.offset + run.length;
    int64_t k = run.offset;
    if constexpr (Rows <= streaming_rows) {
      // Bound by memory, which delivers half as much again to four streams as to one.
      const int64_t part = run.length / unroll;
      for (const std::byte* start = b; k < run.offset + part;
           ++k, start += Vectors * vector_bytes) {
        TERCEL_UNROLL for (int i = 0; i < unroll; ++i) {
          b = start + i * part * Vectors * vector_bytes;
          advance(i % chains, k + i * part);
        }
      }
      k = run.offset + unroll * part;
    } else {
      for (; k + unroll <= end; k += unroll) {
        TERCEL_UNROLL for (int i = 0; i < fetches; ++i) prefetcher.fetch();
        TERCEL_UNROLL for (int i = 0; i < unroll; ++i) advance(i % chains, k + i);
      }
    }
    for (; k < end; ++k) advance(0, k);
  }

  TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
    Vector& result = results[i / Vectors][i % Vectors] = sums[0][i / Vectors][i % Vectors];
    TERCEL_UNROLL for (int chain = 1; chain < chains; ++chain) {
      result = Format::add(result, sums[chain][i / Vectors][i % Vectors]);
    }
  }
}

template <class Format, int Rows, int Vectors>
HWY_INLINE void multiply_tile(const PanelProduct& p, int64_t row, Prefetcher& prefetcher) {
  const int64_t* offsets = p.c.offsets + row;
  if constexpr (requires { Format::template prefetch<Rows>(p, row); }) {
    Format::template prefetch<Rows>(p, row);
  } else if (Format::finishes && p.c_is_cold) {
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      prefetch_results<Vectors>(p.c.base, p.finish, offsets[r]);
    }
  }
  Vector sums[Rows][Vectors];
  if constexpr (requires { Format::sum(p, row, prefetcher, sums); }) {
    Format::sum(p, row, prefetcher, sums);
  } else {
    sum_tile<Format>(p, row, prefetcher, sums);
  }
  if (Format::finishes && p.accumulates) {
    TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
      const int v = i % Vectors;
      const int64_t count = v < Vectors - 1 ? lanes : p.c.columns - v * lanes;
      sums[i / Vectors][v] += load(p.c.base + offsets[i / Vectors] + v * lanes, count);
    }
  }
  if constexpr (requires { Format::store(p, row, sums); }) {
    Format::store(p, row, sums);
  } else if constexpr (Format::finishes) {
    store_tile(sums, p.finish, p.c.base, offsets, Rows, p.c.columns);
  } else {
    store_tile(sums, Finish(), p.c.base, offsets, Rows, Vectors * lanes);
  }
}

/// `count` tiles, from `row` on.
template <class Format, int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN Prefetcher multiply_tiles(const PanelProduct& p, int64_t row,
                                                   int64_t count, Prefetcher prefetcher) {
  for (; count > 0; --count, row += Rows) multiply_tile<Format, Rows, Vectors>(p, row, prefetcher);
  return prefetcher;
}

template <class Format, int... Index>
constexpr auto tile_table(std::integer_sequence<int, Index...>) {
  return std::array{
      multiply_tiles<Format, Index / panel_vectors + 1, Index % panel_vectors + 1>...};
}

template <class Format, int MostRows = tile_rows>
void multiply(const PanelProduct& p) {
  static constexpr auto table =
      tile_table<Format>(std::make_integer_sequence<int, MostRows * panel_vectors>());
  const auto vectors = static_cast<int>((p.c.columns + lanes - 1) / lanes);
  const auto with_rows = [&](int rows) { return table[(rows - 1) * panel_vectors + vectors - 1]; };

  // Tiles of even height: 16 rows go as 6 + 5 + 5, since 4 rows of two vectors are too few sums to
  // fill the multipliers and too many to double. For the same reason 8 rows go as 5 + 3.
  const auto rows = static_cast<int>(p.c.rows);
  const bool is_eight = vectors == 2 && panel_vectors == 2 && MostRows == tile_rows && rows == 8;
  const int tiles = (rows + MostRows - 1) / MostRows;
  const int height = is_eight            ? 5
                     : tiles == 1        ? rows
                     : tiles >= MostRows ? MostRows
                                         : (rows + tiles - 1) / tiles;
  const int lower = is_eight ? 3 : height - 1;
  const int tall = is_eight ? 1 : rows - tiles * lower;

  Prefetcher prefetcher{static_cast<const std::byte*>(p.b), 0};
  if (!p.upcoming.empty()) {
    int64_t turns = 0;
    for (const Run& run : p.runs) turns += run.length / unroll;
    const int64_t fetches = std::max<int64_t>(1, turns * tiles * fetches_per_turn(vectors));
    const float step = static_cast<float>(p.upcoming.size()) / static_cast<float>(fetches);
    prefetcher = {p.upcoming.data(), std::min<int64_t>(static_cast<int64_t>(step + 0.99F), 64)};
  }
  prefetcher = with_rows(height)(p, 0, tall, prefetcher);
  if (tall < tiles) with_rows(lower)(p, int64_t{tall} * height, tiles - tall, prefetcher);
}

/// Floats, on both sides.
struct Floats {
  static constexpr int64_t column_bytes = 4;
  static constexpr bool finishes = true;

  static HWY_INLINE Vector load(const std::byte* b) {
    return HWY_NAMESPACE::load(reinterpret_cast<const float*>(b));
  }
  static HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
    HWY_NAMESPACE::accumulate(sum, a, b);
  }
  static HWY_INLINE Vector add(Vector a, Vector b) { return a + b; }
};

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
