// Products with weights that are quantized in blocks.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/block_products.cpp"
#include <hwy/foreach_target.h>

#include <array>

#include "backends/cpu/simd/blocks.h"
#include "backends/cpu/simd/finish-inl.h"
#include "backends/cpu/simd/quads-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

// Four multiplications hide the two operations that decode a vector, and leave registers for them.
constexpr int block_rows = 4;
constexpr int64_t row_bytes = panel_width * sizeof(float);
// What memory delivers in the time that it takes to answer.
constexpr int64_t prefetch_distance = 4096;

/// Vector `v` of a row of a record.
HWY_INLINE Vector load_row(const std::byte* row, int v) {
  return load(reinterpret_cast<const float*>(row) + v * lanes);
}

HWY_INLINE Vector load_zeros(const BlockFormat& format, const std::byte* scales, int v) {
  if (format.zero_bytes == 0) return splat(format.common_zero);
  if (format.zero_bytes == sizeof(float)) return load_row(scales + row_bytes, v);
  return load_as_floats(reinterpret_cast<const uint8_t*>(scales + row_bytes) + v * lanes, lanes);
}

HWY_INLINE void prefetch_row(const std::byte* row) {
  TERCEL_UNROLL for (int64_t i = 0; i < row_bytes; i += 64) {
    __builtin_prefetch(row + prefetch_distance + i);
  }
}

/// The part of a row from `first` on, with zeros past its end.
HWY_INLINE Vector load_padded(const float* row, int64_t depth, int64_t first) {
  return first < depth ? load(row + first, depth - first) : splat(0);
}

/// Inputs as they are. A code is masked out where it lies in its half of the word, which makes it a
/// power of two too large, and its input is staged as much smaller.
template <int Bits>
struct FloatInputs {
  static constexpr int steps = 32 / Bits;
  static constexpr int64_t inputs_per_word = 1;
  static constexpr std::array<float, 16> shrinkage = [] {
    std::array<float, 16> factors{};
    for (int i = 0; i < 16; ++i) factors[i] = 1.0F / (1 << code_position(Bits, i % steps) % 16);
    return factors;
  }();

  static HWY_INLINE Vector decode(Words codes, int step) {
    const int position = code_position(Bits, step);
    const Words half = position < 16 ? codes : hn::ShiftRight<16>(codes);
    return hn::ConvertTo(tag, hn::And(half, splat_word(((1 << Bits) - 1) << position % 16)));
  }
  static HWY_INLINE void accumulate(Vector& sum, Vector inputs, Vector weights) {
    HWY_NAMESPACE::accumulate(sum, inputs, weights);
  }
  static HWY_INLINE Vector as_floats(Vector sum) { return sum; }

  HWY_FLATTEN static bool stage(const float* row, int64_t depth, int64_t block, float* staged) {
    Vector largest = splat(0);
    for (int64_t first = 0; first < depth; first += block) {
      Vector sum = splat(0);
      for (int64_t i = 0; i < block; i += lanes, staged += lanes) {
        const Vector x = load_padded(row, depth, first + i);
        store(x * load(&shrinkage[i % 16]), staged);
        sum += x;
        largest = at_least(largest, hn::Abs(x));
      }
      *staged++ = 1;
      *staged++ = sum_of(sum);
    }
    return hn::AllTrue(tag, hn::Lt(largest, splat(0x1p100F)));
  }
};

HWY_FLATTEN bool stage_bytes(const float* row, int64_t depth, int64_t block, float* staged) {
  for (int64_t first = 0; first < depth; first += block) {
    Vector largest = splat(0);
    Vector poison = splat(0);  // NaN, once an input is not finite
    for (int64_t i = 0; i < block; i += lanes) {
      const Vector x = load_padded(row, depth, first + i);
      largest = hn::Max(largest, hn::Abs(x));
      poison = hn::MulAdd(x, splat(0), poison);
    }
    const Vector scale = hn::MaxOfLanes(tag, largest) / splat(127);
    const Vector divisor = hn::IfThenElse(hn::Eq(scale, splat(0)), splat(1), scale);
    Vector sum = poison;
    for (int64_t i = 0; i < block; i += lanes) {
      const Vector steps = hn::Round(load_padded(row, depth, first + i) / divisor);
      store_words(hn::ConvertTo(word_tag, steps), reinterpret_cast<int8_t*>(staged) + i);
      sum += steps;
    }
    staged += block / 4;
    *staged++ = hn::GetLane(scale);
    *staged++ = hn::GetLane(scale) * sum_of(sum);
  }
  return true;
}

/// Inputs that are rounded to signed bytes.
template <int Bits, bool Native>
struct ByteInputs {
  static constexpr int steps = 8 / Bits;
  static constexpr int64_t inputs_per_word = 4;
  static constexpr auto stage = stage_bytes;

  static HWY_INLINE Vector decode(Words codes, int step) {
    constexpr auto mask = static_cast<int32_t>(((1U << Bits) - 1) * 0x01010101);
    return as_vector(hn::And(hn::ShiftRightSame(codes, step * Bits), splat_word(mask)));
  }
  static HWY_INLINE void accumulate(Vector& sum, Vector inputs, Vector weights) {
    accumulate_quads<Bits, Native>(sum, weights, inputs);
  }
  static HWY_INLINE Vector as_floats(Vector sum) { return hn::ConvertTo(tag, words_of(sum)); }
};

template <class Inputs, int Rows>
HWY_FLATTEN void multiply_tile(const BlockProduct& p, int64_t row, float* results) {
  const BlockFormat format = p.b.format;
  const float* a = p.staged + row * p.staged_stride;
  const int64_t stride = p.staged_stride;
  const auto each = [](const auto& action) {
    TERCEL_UNROLL for (int i = 0; i < Rows * panel_vectors; ++i) {
      action(i / panel_vectors, i % panel_vectors);
    }
  };

  Vector totals[Rows][panel_vectors];
  each([&](int r, int v) { totals[r][v] = splat(0); });
  for (int64_t block = 0; block < p.b.blocks; ++block, a += BlockRoutines::trailing_words) {
    const std::byte* b = p.b.records + block * format.record_bytes;
    Vector sums[Rows][panel_vectors];
    each([&](int r, int v) { sums[r][v] = splat(0); });
    for (int64_t word = format.words(); word > 0; --word, b += row_bytes, a += Inputs::steps) {
      prefetch_row(b);
      TERCEL_UNROLL for (int step = 0; step < Inputs::steps; ++step) {
        each([&](int r, int v) {
          Inputs::accumulate(sums[r][v], splat(a[r * stride + step]),
                             Inputs::decode(words_of(load_row(b, v)), step));
        });
      }
    }
    prefetch_row(b);
    const auto add_block = [&](const auto& zeros) {
      each([&](int r, int v) {
        const Vector centered = hn::MulSub(Inputs::as_floats(sums[r][v]), splat(a[r * stride]),
                                           zeros(v) * splat(a[r * stride + 1]));
        totals[r][v] = hn::MulAdd(centered, load_row(b, v), totals[r][v]);
      });
    };
    // Apart, so that a common zero point is multiplied once a row.
    if (format.zero_bytes == 0) {
      add_block([&](int) { return splat(format.common_zero); });
    } else {
      __builtin_prefetch(b + row_bytes + prefetch_distance);
      Vector zeros[panel_vectors];
      TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) zeros[v] = load_zeros(format, b, v);
      add_block([&](int v) { return zeros[v]; });
    }
  }
  each([&](int r, int v) { store(totals[r][v], results + r * panel_width + v * lanes); });
}

HWY_NOINLINE void finish_tile(const BlockProduct& p, int64_t row, int64_t rows,
                              const float* results) {
  for (int64_t column = 0; column < p.c.columns; column += lanes) {
    Vector sums[block_rows][1];
    TERCEL_UNROLL for (int r = 0; r < block_rows; ++r) {
      sums[r][0] = r < rows ? load(results + r * panel_width + column) : splat(0);
    }
    store_tile(sums, p.finish.from(column, column), p.c.base + column, p.c.offsets + row, rows,
               p.c.columns - column);
  }
}

template <class Inputs>
void multiply(const BlockProduct& p) {
  static constexpr std::array tiles{multiply_tile<Inputs, 1>, multiply_tile<Inputs, 2>,
                                    multiply_tile<Inputs, 3>, multiply_tile<Inputs, block_rows>};
  for (int64_t row = 0; row < p.c.rows; row += block_rows) {
    const int64_t rows = std::min<int64_t>(block_rows, p.c.rows - row);
    HWY_ALIGN float results[block_rows * panel_width];
    tiles[rows - 1](p, row, results);
    finish_tile(p, row, rows, results);
  }
}

template <int Bits>
HWY_FLATTEN void decode_with(const BlockPanel& panel, int64_t width, float* weights) {
  using Inputs = FloatInputs<Bits>;
  const BlockFormat format = panel.format;
  for (int64_t block = 0; block < panel.blocks; ++block, weights += format.block * width) {
    const std::byte* record = panel.records + block * format.record_bytes;
    const std::byte* scales = record + format.words() * row_bytes;
    for (int v = 0; v < width / lanes; ++v) {
      const Vector scale = load_row(scales, v);
      const Vector zero = load_zeros(format, scales, v);
      float* to = weights + v * lanes;
      for (const std::byte* row = record; row < scales; row += row_bytes) {
        const Words codes = words_of(load_row(row, v));
        TERCEL_UNROLL for (int step = 0; step < Inputs::steps; ++step, to += width) {
          const Vector shrink = splat(Inputs::shrinkage[step]);
          store(hn::MulSub(Inputs::decode(codes, step), shrink, zero) * scale, to);
        }
      }
    }
  }
}

void decode_blocks(const BlockPanel& panel, int64_t width, float* weights) {
  const int bits = panel.format.bits;
  (bits == 2 ? decode_with<2> : bits == 4 ? decode_with<4> : decode_with<8>)(panel, width, weights);
}

template <class Inputs>
constexpr BlockRoutines routines_of{Inputs::inputs_per_word, Inputs::stage, multiply<Inputs>};

template <int Bits, bool Native>
const BlockRoutines& routines_for(bool rounds_inputs) {
  return rounds_inputs ? routines_of<ByteInputs<Bits, Native>> : routines_of<FloatInputs<Bits>>;
}

template <bool Native>
const BlockRoutines& block_routines(int bits, bool rounds_inputs) {
  if (bits == 2) return routines_for<2, Native>(rounds_inputs);
  if (bits == 4) return routines_for<4, Native>(rounds_inputs);
  return routines_for<8, Native>(rounds_inputs);
}

void provide_block_products(Routines& routines) {
  routines.decode_blocks = decode_blocks;
  routines.block_routines = block_routines<false>;
  if (routines.has_byte_dot) routines.block_routines = block_routines<may_have_byte_dot>;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_block_products)
#endif
