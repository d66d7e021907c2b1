// The products of pairs.h.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/pair_products.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/weights-inl.h"
#if HWY_TARGET == HWY_AVX3
#include "backends/cpu/simd/balance-inl.h"
#include "backends/cpu/simd/paired_rows-inl.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3

/// One block of the depth, for one panel.
struct Block {
  const PairedPanel& panel;
  int64_t first;
  int64_t depth;
  Prefetcher prefetcher;
};

// A triple reads up to 12 lines of weights, so four tiles fetch as many.
constexpr int fetches_per_triple = 3;

// With no register to spare, GCC shuffles the sums around unless these two hold it to the order
// and the places given.
HWY_INLINE void add_product(Vector& sum, Vector a, Vector b) {
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw) : "memory");
}

template <int Rows, int Vectors>
HWY_INLINE void keep_in_registers(Vector (&sums)[Rows][Vectors]) {
  for_each_sum(sums, [](Vector& sum, int, int) { asm volatile("" : "+v"(sum.raw)); });
}

/// Reads the weights that the block's first tile has scaled.
template <int Vectors>
struct ScaledWeights {
  const float* next;

  explicit ScaledWeights(const Block& block) : next(block.panel.scaled_b) {}

  HWY_INLINE void read(Vector (&row)[Vectors]) {
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) row[v] = load(next + v * lanes);
    next += Vectors * lanes;
  }
};

/// Scales them on their way into that tile, where the stores cost nothing.
template <class Format, int Vectors>
struct StoredWeights {
  static constexpr int64_t vector_bytes = lanes * Format::column_bytes;

  const std::byte* next;
  const float* row_scale;
  const int32_t* column_exponents;
  float* scaled;

  explicit StoredWeights(const Block& block)
      : next(block.panel.b + block.first * Vectors * vector_bytes),
        row_scale(block.panel.balance.row_scales + block.first),
        column_exponents(block.panel.balance.column_exponents + block.panel.first_column),
        scaled(block.panel.scaled_b) {}

  HWY_INLINE void read(Vector (&row)[Vectors]) {
    const Words scale = words_of(splat(*row_scale++));
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      // Powers of two multiply by their exponents, which leaves the multipliers free.
      const Vector both = as_vector(scale + hn::LoadU(word_tag, column_exponents + v * lanes));
      row[v] = Format::load(next + v * vector_bytes) * both;
      store(row[v], scaled + v * lanes);
    }
    next += Vectors * vector_bytes;
    scaled += Vectors * lanes;
  }
};

template <class Weights, int Rows, int Vectors>
HWY_INLINE void sum_block(Block& block, int64_t row, Vector (&sums)[Rows][Vectors]) {
  Weights weights(block);
  Prefetcher prefetcher = block.prefetcher;
  const float* a = block.panel.a.at(block.first, row);
  const auto plain_step = [&]() __attribute__((always_inline)) {
    Vector b[Vectors];
    weights.read(b);
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      const Vector input = splat(a[r * pair_block_depth]);
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) add_product(sums[r][v], input, b[v]);
    }
    ++a;
  };
  const auto paired_steps = [&]() __attribute__((always_inline)) {
    Vector b1[Vectors];
    Vector b2[Vectors];
    weights.read(b1);
    weights.read(b2);
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      const Vector a1 = splat(a[r * pair_block_depth]);
      const Vector a2 = splat(a[r * pair_block_depth + 1]);
      TERCEL_UNROLL for (int v = 0; v < Vectors; ++v)
          add_product(sums[r][v], a1 + b2[v], a2 + b1[v]);
    }
    a += 2;
  };
  for_each_sum(sums, [](Vector& sum, int, int) { sum = splat(0); });
  const float* const end = a + block.depth;
  while (a + 3 <= end) {
    TERCEL_UNROLL for (int i = 0; i < fetches_per_triple; ++i) prefetcher.fetch();
    plain_step();
    paired_steps();
    keep_in_registers(sums);
  }
  while (a < end) plain_step();
  block.prefetcher = prefetcher;
}

template <int Rows, int Vectors>
HWY_INLINE void finish_tile(const PairedPanel& p, int64_t row, Vector (&sums)[Rows][Vectors]) {
  const float* terms = p.balance.column_terms + p.first_column;
  const float* units = p.balance.column_units + p.first_column;
  for_each_sum(sums, [&](Vector& sum, int r, int v) __attribute__((always_inline)) {
    sum = (sum - load(terms + v * lanes) - splat(p.a.terms[row + r])) * splat(p.a.units[row + r]) *
          load(units + v * lanes);
  });
  store_tile(sums, p.finish, p.c.base, p.c.offsets + row, Rows, p.c.columns);
}

/// The whole tiles between two rows.
template <class Weights, int Rows, int Vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(Block& block, int64_t row, int64_t end) {
  const PairedPanel& p = block.panel;
  const bool is_last = block.first + block.depth == p.balance.depth;
  for (; row + Rows <= end; row += Rows) {
    if (is_last) {
      TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
        prefetch_results<Vectors>(p.c.base, p.finish, p.c.offsets[row + r]);
      }
    }
    Vector sums[Rows][Vectors];
    sum_block<Weights>(block, row, sums);
    float* const partial = p.sums + row * panel_width;
    if (block.first > 0) {
      for_each_sum(sums, [&](Vector& sum, int r, int v) {
        sum += load(partial + r * panel_width + v * lanes);
      });
    }
    if (is_last) {
      finish_tile(p, row, sums);
    } else {
      for_each_sum(sums, [&](Vector& sum, int r, int v) {
        store(sum, partial + r * panel_width + v * lanes);
      });
    }
  }
}

template <class Format, int Vectors>
void multiply_panel(const PairedPanel& p) {
  using Scaled = ScaledWeights<Vectors>;
  static constexpr std::array<void (*)(Block&, int64_t, int64_t), pair_tile_rows> with_rows{
      multiply_rows<Scaled, 1, Vectors>, multiply_rows<Scaled, 2, Vectors>,
      multiply_rows<Scaled, 3, Vectors>, multiply_rows<Scaled, 4, Vectors>,
      multiply_rows<Scaled, 5, Vectors>};
  constexpr int64_t row_bytes = Vectors * lanes * Format::column_bytes;
  const int64_t rows = p.c.rows;
  const int64_t left = rows % pair_tile_rows;
  const int64_t fetches_per_triple_of_all = fetches_per_triple * ceil_div(rows, pair_tile_rows);
  // It keeps a block ahead, into the next panel at the end of this one.
  const int64_t step = std::min<int64_t>(ceil_div(3 * row_bytes, fetches_per_triple_of_all), 64);
  const int64_t depth = p.balance.depth;
  for (int64_t first = 0; first < depth; first += pair_block_depth) {
    const int64_t ahead = first + std::min(pair_block_depth, depth);
    Block block{p, first, std::min(pair_block_depth, depth - first)};
    block.prefetcher = {
        ahead < depth ? p.b + ahead * row_bytes : p.upcoming + (ahead - depth) * row_bytes, step};
    multiply_rows<StoredWeights<Format, Vectors>, pair_tile_rows, Vectors>(block, 0,
                                                                           pair_tile_rows);
    with_rows.back()(block, pair_tile_rows, rows);
    if (left > 0) with_rows[left - 1](block, rows - left, rows);
  }
}

template <class Format>
void multiply_pairs(const PairedPanel& p) {
  static constexpr std::array with_vectors{multiply_panel<Format, 1>, multiply_panel<Format, 2>,
                                           multiply_panel<Format, 3>, multiply_panel<Format, 4>};
  with_vectors[(p.c.columns - 1) / lanes](p);
}

template <class Format>
constexpr PairRoutines routines_for{Balancer<Format>::run, scale_rows, multiply_pairs<Format>};

const PairRoutines& pair_routines(DType weights) {
  if (weights == DType::f32) return routines_for<Floats>;
  return weights == DType::f16 ? routines_for<Float16Weights> : routines_for<BFloat16Weights>;
}

void provide_pair_products(Routines& routines) {
  if (routines.has_spare_adders) routines.pair_routines = pair_routines;
}

#else

void provide_pair_products(Routines&) {}

#endif

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_pair_products)
#endif
