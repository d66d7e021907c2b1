// Finishes the tiles of a product of words while their sums are in registers.

#if defined(TERCEL_SIMD_WORD_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_WORD_TILE_INL_H
#undef TERCEL_SIMD_WORD_TILE_INL_H
#else
#define TERCEL_SIMD_WORD_TILE_INL_H
#endif

#include "backends/cpu/simd/requantize-inl.h"
#include "backends/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

/// Asks for the lines of some rows of the results, and of the residual.
HWY_INLINE void prefetch_rows(const WordFinish& f, int64_t first, int64_t count) {
  for (int64_t at = first * f.result_stride; count > 0; --count, at += f.result_stride) {
    if (f.result_coding.is_present) {
      __builtin_prefetch(static_cast<uint8_t*>(f.results) + at, 1);
      if (f.floats.residual != nullptr) __builtin_prefetch(f.floats.residual + at);
    } else {
      prefetch_results<panel_vectors>(static_cast<float*>(f.results), f.floats, at);
    }
    if (f.byte_residual != nullptr) __builtin_prefetch(f.byte_residual + at);
  }
}

struct FinishedProduct : PanelProduct {
  enum class Ending : uint8_t { bytes, floats, bare };

  HWY_INLINE FinishedProduct(const PanelProduct& product, const WordFinish& f)
      : PanelProduct(product), requantizer(f), words(f) {
    const bool gives_floats =
        f.result_type == DType::f32 && f.row_sums == nullptr && f.byte_residual == nullptr;
    ending = requantizer.applies() ? Ending::bytes : gives_floats ? Ending::floats : Ending::bare;
    const bool centers = f.column_sums != nullptr && ending != Ending::bare;
    for (int64_t i = 0; i < f.columns; i += lanes) {
      store(as_vector(centers ? hn::Neg(column_terms(f, i)) : splat_word(0)), starts + i);
    }
  }

  HWY_ALIGN float starts[panel_width];
  Requantizer requantizer;
  WordFinish words;
  Ending ending;
};

/// The part of a format that puts its sums away, in a `FinishedProduct`.
template <bool AreIntegers>
struct Finishing {
  static constexpr bool finishes = false;

  static HWY_INLINE const FinishedProduct& whole(const PanelProduct& p) {
    return static_cast<const FinishedProduct&>(p);
  }

  static HWY_INLINE Vector start(const PanelProduct& p, int vector) {
    return AreIntegers ? HWY_NAMESPACE::load(whole(p).starts + vector * lanes) : splat(0);
  }

  template <int Rows>
  static HWY_INLINE void prefetch(const PanelProduct& p, int64_t row) {
    const FinishedProduct& product = whole(p);
    if (AreIntegers && product.ending == FinishedProduct::Ending::bytes) {
      product.requantizer.prefetch<Rows>(row + 2 * tile_rows);
    } else {
      prefetch_rows(product.words, row, Rows);
    }
  }

  template <int Rows, int Vectors>
  static HWY_INLINE void store(const PanelProduct& p, int64_t row, Vector (&sums)[Rows][Vectors]) {
    const FinishedProduct& product = whole(p);
    if constexpr (AreIntegers) {
      if (HWY_UNLIKELY(product.ending == FinishedProduct::Ending::bare)) {
        store_tile(sums, Finish(), p.c.base, p.c.offsets + row, Rows, Vectors * lanes);
        return;
      }
      for_each_sum(sums, [](Vector& x, int, int) { x = hn::ConvertTo(tag, words_of(x)); });
      if (product.ending == FinishedProduct::Ending::bytes) {
        product.requantizer.store(sums, row);
        return;
      }
    }
    store_floats(product.words, row, sums);
  }

  template <int Rows, int Vectors>
  static HWY_INLINE void store_floats(const WordFinish& f, int64_t row,
                                      Vector (&sums)[Rows][Vectors]) {
    int64_t offsets[Rows];
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) offsets[r] = (row + r) * f.result_stride;
    scale_and_bias(sums, f.floats, f.columns);
    if (AreIntegers && f.rounding.is_present) {
      for_each_sum(sums, [&](Vector& x, int, int) { x = rounded(x, f.rounding); });
    }
    store_biased_tile(sums, f.floats, static_cast<float*>(f.results), offsets, Rows, f.columns);
  }
};

/// A `MultiplyWords`, for a format that is `Finishing`.
template <class Format, int MostRows = tile_rows>
bool multiply_and_finish(const PanelProduct& product, const WordFinish& finish) {
  const FinishedProduct whole(product, finish);
  multiply<Format, MostRows>(whole);
  if (whole.ending == FinishedProduct::Ending::bare) return false;
  activate_results(finish);
  return true;
}

/// For any other format.
template <class Format, int MostRows>
bool multiply_bare(const PanelProduct& product, const WordFinish& finish) {
  prefetch_rows(finish, 0, finish.rows);
  multiply<Format, MostRows>(product);
  return false;
}

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
