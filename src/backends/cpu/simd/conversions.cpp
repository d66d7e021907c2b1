// Conversions to and from narrow elements: casts, quantization, and the epilogue of word products.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/conversions.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/requantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

template <class T>
const T* operand(const ElementRun& run, int index) {
  return static_cast<const T*>(run.operands[index]);
}

template <class T>
HWY_FLATTEN void quantize(const ElementRun& shared) {
  const ElementRun run = shared;
  for_each_vector(run.count, [&](int64_t i, int64_t n) {
    const Vector steps = load(operand<float>(run, 0) + i, n) / load(operand<float>(run, 1) + i, n);
    store_quantized(steps, splat(1), load_words(operand<T>(run, 2) + i, n),
                    static_cast<T*>(run.result) + i, n);
  });
}

template <class T>
HWY_FLATTEN void dequantize(const ElementRun& shared) {
  const ElementRun run = shared;
  for_each_vector(run.count, [&](int64_t i, int64_t n) {
    const Words steps =
        load_words(operand<T>(run, 0) + i, n) - load_words(operand<T>(run, 2) + i, n);
    store(hn::ConvertTo(tag, steps) * load(operand<float>(run, 1) + i, n),
          static_cast<float*>(run.result) + i, n);
  });
}

template <class T>
HWY_FLATTEN void cast_integers(const ElementRun& shared) {
  const ElementRun run = shared;
  for_each_vector(run.count, [&](int64_t i, int64_t n) {
    store(load_as_floats(operand<T>(run, 0) + i, n), static_cast<float*>(run.result) + i, n);
  });
}

HWY_FLATTEN void widen_bf16(const ElementRun& shared) {
  const ElementRun run = shared;
  for_each_vector(run.count, [&](int64_t i, int64_t n) {
    store(load_bf16(operand<uint16_t>(run, 0) + i, n), static_cast<float*>(run.result) + i, n);
  });
}

HWY_FLATTEN void narrow_to_bf16(const ElementRun& shared) {
  const ElementRun run = shared;
  for_each_vector(run.count, [&](int64_t i, int64_t n) {
    store_words(to_bf16(load(operand<float>(run, 0) + i, n)),
                static_cast<uint16_t*>(run.result) + i, n);
  });
}

void widen_f16(const ElementRun& run) {
  const auto* from = operand<_Float16>(run, 0);
  auto* to = static_cast<float*>(run.result);
  const int64_t count = run.count;
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) store(load_f16(from + i), to + i);
  for (; i < count; ++i) to[i] = from[i];
}

template <class D = Tag>
void narrow_to_f16(const ElementRun& run) {
  const auto* from = operand<float>(run, 0);
  auto* to = static_cast<_Float16*>(run.result);
  const int64_t count = run.count;
  int64_t i = 0;
  if constexpr (converts_f16) {
    const hn::Rebind<hwy::float16_t, D> narrow;
    for (; i + lanes <= count; i += lanes) {
      hn::StoreU(hn::DemoteTo(narrow, load(from + i)), narrow,
                 reinterpret_cast<hwy::float16_t*>(to + i));
    }
  }
  for (; i < count; ++i) to[i] = static_cast<_Float16>(from[i]);
}

ElementLoop cast_loop(DType from, DType to) {
  if (from == DType::f32 && to == DType::f16) return narrow_to_f16<>;
  if (from == DType::f32 && to == DType::bf16) return narrow_to_bf16;
  if (to != DType::f32) return nullptr;
  switch (from) {
    case DType::f16: return widen_f16;
    case DType::bf16: return widen_bf16;
    case DType::u8: return cast_integers<uint8_t>;
    case DType::i8: return cast_integers<int8_t>;
    default: return nullptr;
  }
}

ElementLoop conversion_loop(const Tensor& x) {
  if (is<kind::Cast>(x)) return cast_loop(input_of(x).dtype(), x.dtype());
  if (!is<kind::Quantize, kind::Dequantize>(x)) return nullptr;
  const bool is_signed = input_of(x, 2).dtype() == DType::i8;
  if (is<kind::Quantize>(x)) return is_signed ? quantize<int8_t> : quantize<uint8_t>;
  return is_signed ? dequantize<int8_t> : dequantize<uint8_t>;
}

/// One vector of columns of a block of sums. `Rows` rows go through the stages together, which
/// hides their latency and decides on each stage once. The last group may overlap the one before.
template <int Rows>
HWY_INLINE void finish_columns(const WordFinish& f, int64_t column, int64_t count) {
  const Finish& floats = f.floats;
  const Vector scale = floats.scale != nullptr ? load(floats.scale + column, count) : splat(1);
  const Vector bias = floats.bias != nullptr ? load(floats.bias + column, count) : splat(0);
  const Words column_term = f.column_sums != nullptr ? column_terms(f, column) : splat_word(0);
  Words b_zeros = splat_word(0);
  if (f.row_sums != nullptr) b_zeros = hn::LoadU(word_tag, f.b_zeros + column);

  for (int64_t next = 0; next < f.rows; next += Rows) {
    const int64_t first = std::min(next, f.rows - Rows);
    Vector values[Rows];
    int64_t offsets[Rows];
    const auto each = [&](const auto& action) __attribute__((always_inline)) {
      TERCEL_UNROLL for (int i = 0; i < Rows; ++i) action(values[i], offsets[i]);
    };
    TERCEL_UNROLL for (int i = 0; i < Rows; ++i) {
      const int64_t row = first + i;
      offsets[i] = row * f.result_stride + column;
      values[i] = as_vector(words_of(load(f.sums + row * panel_width + column)) - column_term);
    }
    if (f.row_sums != nullptr) {
      TERCEL_UNROLL for (int i = 0; i < Rows; ++i) {
        values[i] = as_vector(words_of(values[i]) - b_zeros * splat_word(f.row_sums[first + i]));
      }
    }
    const auto store_floats = [&](Vector v, int64_t offset) {
      store(v, static_cast<float*>(f.results) + offset, count);
    };
    if (f.result_type == DType::i32) {
      if (f.column_sums == nullptr)
        each([](Vector& v, int64_t) { v = as_vector(hn::ConvertTo(word_tag, v)); });
      each(store_floats);
      continue;
    }
    if (f.column_sums != nullptr)
      each([](Vector& v, int64_t) { v = hn::ConvertTo(tag, words_of(v)); });
    each([&](Vector& v, int64_t) { v = hn::MulAdd(v, scale, bias); });

    if (f.rounding.is_present) each([&](Vector& v, int64_t) { v = rounded(v, f.rounding); });
    const auto add_residual = [&] {
      const ByteCoding& coding = f.residual_coding;
      if (floats.residual != nullptr) {
        each([&](Vector& v, int64_t offset) { v += load(floats.residual + offset, count); });
      } else if (f.byte_residual != nullptr) {
        // Flipping its sign bit makes a signed byte an unsigned one, 128 larger.
        const Words flip = splat_word(coding.is_signed ? 0x80 : 0);
        const Vector zero = splat(coding.zero - coding.lowest());
        each([&](Vector& v, int64_t offset) {
          const Words byte = hn::Xor(load_words(f.byte_residual + offset, count), flip);
          v = hn::MulAdd(hn::ConvertTo(tag, byte) - zero, splat(coding.scale), v);
        });
      }
    };
    if (!floats.residual_last) add_residual();
    if (floats.clips)
      each([&](Vector& v, int64_t) { v = clip(v, floats.unary.alpha, floats.unary.beta); });
    if (floats.residual_last) add_residual();

    const auto store_bytes = [&](auto* results) {
      const ByteCoding& coding = f.result_coding;
      each([&](Vector v, int64_t offset) {
        store_quantized(v, splat(coding.inverse), splat_word(static_cast<int32_t>(coding.zero)),
                        results + offset, count);
      });
    };
    if (f.result_type == DType::u8) store_bytes(static_cast<uint8_t*>(f.results));
    if (f.result_type == DType::i8) store_bytes(static_cast<int8_t*>(f.results));
    if (f.result_type == DType::f32) each(store_floats);
  }
}

/// From `row` on, in tiles of `Rows`, and then the rest one by one.
template <int Rows, int Vectors>
HWY_INLINE void requantize_rows(const Requantizer& requantizer, const WordFinish& f, int64_t row) {
  Words terms[Vectors];
  TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
    terms[v] = f.column_sums != nullptr ? column_terms(f, v * lanes) : splat_word(0);
  }
  for (; row + Rows <= f.rows; row += Rows) {
    Vector sums[Rows][Vectors];
    const float* first = f.sums + row * panel_width;
    for_each_sum(sums,
                 [&](Vector& x, int r, int v) { x = load(first + r * panel_width + v * lanes); });
    if (f.column_sums != nullptr) {
      for_each_sum(sums,
                   [&](Vector& x, int, int v) { x = hn::ConvertTo(tag, words_of(x) - terms[v]); });
    }
    requantizer.store(sums, row);
  }
  if constexpr (Rows > 1) requantize_rows<1, Vectors>(requantizer, f, row);
}

template <int Vectors = panel_vectors>
HWY_INLINE void requantize(const Requantizer& requantizer, const WordFinish& finish) {
  if (finish.columns > (Vectors - 1) * lanes) {
    requantize_rows<4, Vectors>(requantizer, finish, 0);
  } else if constexpr (Vectors > 1) {
    requantize<Vectors - 1>(requantizer, finish);
  }
}

HWY_FLATTEN void finish_words(const WordFinish& shared) {
  const WordFinish finish = shared;  // or each store of bytes might have changed it
  if (const Requantizer requantizer(finish); requantizer.applies()) {
    requantize(requantizer, finish);
    return;
  }
  constexpr int group = 8;
  for (int64_t column = 0; column < finish.columns; column += lanes) {
    if (finish.rows >= group && finish.columns - column >= lanes) {
      finish_columns<group>(finish, column, lanes);
    } else {
      finish_columns<1>(finish, column, finish.columns - column);
    }
  }
  activate_results(finish);
}

HWY_FLATTEN void center_bytes(const BytePatch& shared) {
  const BytePatch patch = shared;
  const Words flip = splat_word(patch.is_signed ? 0x80 : 0);
  const Words zero = splat_word(patch.zero);
  for (int64_t y = 0; y < patch.to.height; ++y) {
    for_each_vector(patch.channels, [&](int64_t i, int64_t n) {
      for (int64_t x = 0; x < patch.to.width; ++x) {
        const Words bytes = hn::Xor(load_words(patch.from.at(y, x) + i, n), flip);
        store(hn::ConvertTo(tag, bytes - zero), patch.to.at(y, x) + i);
      }
    });
  }
}

void provide_conversions(Routines& routines) {
  routines.cast_loop = cast_loop;
  routines.conversion_loop = conversion_loop;
  routines.finish_words = finish_words;
  routines.center_bytes = center_bytes;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_conversions)
#endif
