// Finds the scales of the weights for pairs.h, and whether they suit it. For AVX-512 alone.

#pragma once

#include <bit>
#include <vector>

#include "backends/cpu/simd/narrow-inl.h"
#include "backends/cpu/simd/pairs.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

/// Finds a `Balance`, in two passes over the panels.
template <class Format>
class Balancer {
 public:
  static void run(const std::byte* panels, int64_t columns, const Balance& balance) {
    Balancer self(panels, columns, balance);
    self.balance_rows();
    for (int64_t first = 0; first < columns; first += panel_width) {
      self.balance_columns(first);
      self.sum_terms(first);
    }
    *balance.suits_pairs = self.suits_pairs() ? 1 : 0;
  }

 private:
  /// The units of all rows, or of all columns.
  struct Units {
    int64_t nonzero = 0;
    float least = 1;
    float most = 1;

    float add(float magnitudes, int64_t count) {
      if (magnitudes == 0) return 0;
      const float mean = magnitudes / static_cast<float>(count);
      const float unit = mean < 0x1p126F ? power_near(std::max(mean, 0x1p-126F)) : infinity;
      ++nonzero;
      least = std::min(least, unit);
      most = std::max(most, unit);
      return unit;
    }
  };

  using Row = Vector[panel_vectors];

  Balancer(const std::byte* panels, int64_t columns, const Balance& balance)
      : panels_(panels), columns_(columns), balance_(balance) {}

  static float scale_of(float unit) { return unit == 0 ? 1 : 1 / unit; }

  bool suits_pairs() const {
    const bool scales_are_normal = row_units_.least * column_units_.least >= 0x1p-126F &&
                                   row_units_.most * column_units_.most <= 0x1p60F;
    // Of trained weights, a few in a million are tiny by chance.
    const int64_t live = row_units_.nonzero * column_units_.nonzero;
    return scales_are_normal && has_fractions_ && live - sizable_ <= live >> 14;
  }

  int64_t width_from(int64_t first) const {
    return std::min(panel_width, round_up(columns_ - first, lanes));
  }

  /// Row `k` of the panel that starts at column `first`, with zeros after its end.
  HWY_INLINE void read(int64_t first, int64_t k, Row& row) const {
    const int64_t width = width_from(first);
    const std::byte* from = panels_ + (first * balance_.depth + k * width) * Format::column_bytes;
    TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) {
      row[v] = v * lanes < width ? Format::load(from + v * lanes * Format::column_bytes) : splat(0);
    }
  }

  void balance_rows() {
    std::vector<float> sums(balance_.depth * lanes);
    for (int64_t first = 0; first < columns_; first += panel_width) {
      for (int64_t k = 0; k < balance_.depth; ++k) {
        Row row;
        read(first, k, row);
        Vector sum = load(&sums[k * lanes]);
        TERCEL_UNROLL for (const Vector weights : row) sum += hn::Abs(weights);
        store(sum, &sums[k * lanes]);
      }
    }
    for (int64_t k = 0; k < balance_.depth; ++k) {
      // Every other pair changes its sign, or the terms of positive inputs would outgrow the
      // result.
      const float sign = k % 6 == 1 ? -1 : 1;
      balance_.row_units[k] = sign * row_units_.add(sum_of(load(&sums[k * lanes])), columns_);
      balance_.row_scales[k] = scale_of(balance_.row_units[k]);
    }
  }

  void balance_columns(int64_t first) {
    Row row;
    Row sums = {};
    for (int64_t k = 0; k < balance_.depth; ++k) {
      read(first, k, row);
      TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) {
        sums[v] += hn::Abs(row[v] * splat(balance_.row_scales[k]));
      }
    }
    float magnitudes[panel_width];
    TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) store(sums[v], magnitudes + v * lanes);
    for (int64_t i = 0; i < width_from(first); ++i) {
      const float unit = column_units_.add(magnitudes[i], row_units_.nonzero);
      balance_.column_units[first + i] = unit;
      balance_.column_exponents[first + i] =
          std::bit_cast<int32_t>(scale_of(unit)) - std::bit_cast<int32_t>(1.0F);
    }
  }

  /// Also looks for the signs of weights that were designed.
  void sum_terms(int64_t first) {
    constexpr float tiny = 0x1p-18F;
    const int64_t width = width_from(first);
    Row scales = {};
    Row totals = {};
    Row before = {};
    TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) {
      if (v * lanes >= width) break;
      scales[v] = as_vector(hn::LoadU(word_tag, balance_.column_exponents + first + v * lanes) +
                            words_of(splat(1)));
    }
    int64_t sizable = 0;
    for (int64_t block = 0; block < balance_.depth; block += pair_block_depth) {
      Row row;
      Row terms = {};
      for (int64_t k = block; k < std::min(block + pair_block_depth, balance_.depth); ++k) {
        read(first, k, row);
        TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) {
          if (!has_fractions_) has_fractions_ = !hn::AllTrue(tag, row[v] == hn::Round(row[v]));
          const Vector weights = row[v] * splat(balance_.row_scales[k]) * scales[v];
          sizable += hn::CountTrue(tag, hn::Abs(weights) > splat(tiny));
          if (k % 3 == 2) terms[v] = hn::MulAdd(before[v], weights, terms[v]);
          before[v] = weights;
        }
      }
      TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) totals[v] += terms[v];
    }
    sizable_ += sizable;
    TERCEL_UNROLL for (int v = 0; v < panel_vectors; ++v) {
      if (v * lanes < width) store(totals[v], balance_.column_terms + first + v * lanes);
    }
  }

  const std::byte* panels_;
  int64_t columns_;
  const Balance& balance_;
  Units row_units_;
  Units column_units_;
  int64_t sizable_ = 0;
  bool has_fractions_ = false;
};

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
