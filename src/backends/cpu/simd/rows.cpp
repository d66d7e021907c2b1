// Reductions, and the kernels that are built on a reduction along a row.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <numeric>

#include "backends/cpu/simd/math-inl.h"
#include "backends/cpu/simd/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

// A float sum loses accuracy as it grows, so no more than this many terms go into one directly.
constexpr int64_t longest_float_sum = 256;

constexpr float identity(ReduceFunction function) {
  switch (function) {
    case ReduceFunction::max: return -infinity;
    case ReduceFunction::min: return infinity;
    case ReduceFunction::prod: return 1;
    default: return 0;
  }
}

template <ReduceFunction F>
HWY_INLINE Vector combine(Vector a, Vector b) {
  if constexpr (F == ReduceFunction::max) return maximum(a, b);
  if constexpr (F == ReduceFunction::min) return minimum(a, b);
  return F == ReduceFunction::prod ? a * b : a + b;
}

/// Combines `term(index, count)` over [first, last), lane by lane, in four chains.
template <ReduceFunction F, class Term>
HWY_INLINE Vector fold(int64_t first, int64_t last, const Term& term) {
  Vector chains[4];
  TERCEL_UNROLL for (Vector& chain : chains) chain = splat(identity(F));
  int64_t i = first;
  for (; i + 4 * lanes <= last; i += 4 * lanes) {
    TERCEL_UNROLL for (int c = 0; c < 4; ++c) {
      chains[c] = combine<F>(chains[c], term(i + c * lanes, lanes));
    }
  }
  for (; i < last; i += lanes) {
    chains[0] = combine<F>(chains[0], filled(term(i, last - i), last - i, identity(F)));
  }
  return combine<F>(combine<F>(chains[0], chains[1]), combine<F>(chains[2], chains[3]));
}

template <class Term>
HWY_INLINE float total(int64_t length, const Term& term) {
  constexpr int64_t piece = 4 * lanes * longest_float_sum;
  double sum = 0;
  for (int64_t first = 0; first < length; first += piece) {
    sum += sum_of(fold<ReduceFunction::sum>(first, std::min(first + piece, length), term));
  }
  return static_cast<float>(sum);
}

/// The largest term, if none is NaN. A NaN goes on to spoil the sum of exponentials anyway.
template <class Term>
HWY_INLINE Vector peak(int64_t length, const Term& term) {
  Vector highest = splat(-infinity);
  for_each_vector(length, [&](int64_t i, int64_t n) {
    highest = hn::Max(highest, filled(term(i, n), n, -infinity));
  });
  return hn::MaxOfLanes(tag, highest);
}

template <ReduceFunction F>
HWY_INLINE float across_lanes(Vector x) {
  if constexpr (F == ReduceFunction::sum) {
    return sum_of(x);
  } else if constexpr (F == ReduceFunction::prod) {
    float factors[lanes];
    store(x, factors);
    return std::accumulate(factors, factors + lanes, 1.0F, std::multiplies());
  } else {
    if (!hn::AllFalse(tag, hn::IsNaN(x))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(F == ReduceFunction::max ? hn::MaxOfLanes(tag, x) : hn::MinOfLanes(tag, x));
  }
}

template <ReduceFunction F>
HWY_FLATTEN void reduce_rows_with(const ColumnReduction& shared) {
  const auto [input, rows, stride, length, output, divisor] = shared;
  for (int64_t r = 0; r < rows; ++r) {
    const auto element = [row = input + r * stride](int64_t i, int64_t n) {
      return load(row + i, n);
    };
    if (length <= lanes) {
      const Vector all =
          combine<F>(splat(identity(F)), filled(element(0, length), length, identity(F)));
      output[r] = across_lanes<F>(all) / divisor;
    } else if (F == ReduceFunction::sum) {
      output[r] = total(length, element) / divisor;
    } else {
      output[r] = across_lanes<F>(fold<F>(0, length, element));
    }
  }
}

void reduce_rows(ReduceFunction function, const ColumnReduction& task) {
  switch (function) {
    case ReduceFunction::max: reduce_rows_with<ReduceFunction::max>(task); break;
    case ReduceFunction::min: reduce_rows_with<ReduceFunction::min>(task); break;
    case ReduceFunction::prod: reduce_rows_with<ReduceFunction::prod>(task); break;
    default: reduce_rows_with<ReduceFunction::sum>(task);
  }
}

float reduce_row(ReduceFunction function, const float* row, int64_t length) {
  float result = 0;
  reduce_rows(function, {row, 1, 0, length, &result, 1});
  return result;
}

/// `Vectors` vectors of columns, the last with `count` lanes, over `rows` rows.
template <ReduceFunction F, int Vectors>
void fold_columns(const float* input, int64_t rows, int64_t stride, int64_t count,
                  Vector (&results)[Vectors]) {
  if (rows > longest_float_sum) {
    Vector second[Vectors];
    fold_columns<F>(input, rows / 2, stride, count, results);
    fold_columns<F>(input + rows / 2 * stride, rows - rows / 2, stride, count, second);
    for (int v = 0; v < Vectors; ++v) results[v] = combine<F>(results[v], second[v]);
    return;
  }
  Vector sums[Vectors];
  TERCEL_UNROLL for (Vector& sum : sums) sum = splat(identity(F));
  for (int64_t r = 0; r < rows; ++r, input += stride) {
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[v] = combine<F>(sums[v], load(input + v * lanes, Vectors == 1 ? count : lanes));
    }
  }
  TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) results[v] = sums[v];
}

template <ReduceFunction F, int Vectors = 4>
void reduce_columns_with(const ColumnReduction& task, int64_t column = 0) {
  constexpr int64_t least = Vectors == 1 ? 1 : Vectors * lanes;
  for (; task.columns - column >= least; column += Vectors * lanes) {
    const int64_t count = std::min(task.columns - column, lanes);
    Vector results[Vectors];
    fold_columns<F>(task.input + column, task.rows, task.row_stride, count, results);
    for (int v = 0; v < Vectors; ++v) {
      store(results[v] / splat(task.divisor), task.output + column + v * lanes, count);
    }
  }
  if constexpr (Vectors > 1) reduce_columns_with<F, Vectors / 2>(task, column);
}

void reduce_columns(ReduceFunction function, const ColumnReduction& task) {
  switch (function) {
    case ReduceFunction::max: reduce_columns_with<ReduceFunction::max>(task); break;
    case ReduceFunction::min: reduce_columns_with<ReduceFunction::min>(task); break;
    case ReduceFunction::prod: reduce_columns_with<ReduceFunction::prod>(task); break;
    default: reduce_columns_with<ReduceFunction::sum>(task);
  }
}

/// Short rows are all latency, so several go in step. Their last vectors, which may be partial,
/// stay in registers throughout.
template <int Rows>
HWY_FLATTEN void softmax_in_step(const SoftmaxRows& shared, int64_t first) {
  const SoftmaxRows task = shared;
  const int64_t last = (task.length - 1) / lanes * lanes;
  const int64_t count = task.length - last;
  const auto out = [&](int r) { return task.output + (first + r) * task.stride; };
  const auto logit = [&](int r, int64_t i, int64_t n) {
    const Vector x = load(task.input + (first + r) * task.stride + i, n) * splat(task.scale);
    return task.mask != nullptr ? x + load(task.mask + (first + r) * task.mask_stride + i, n) : x;
  };
  const auto each = [](const auto& action) {
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) action(r);
  };

  // A NaN need not win the maximum: it goes on to spoil the sum.
  Vector tails[Rows];
  Vector peaks[Rows];
  each([&](int r) { peaks[r] = tails[r] = filled(logit(r, last, count), count, -infinity); });
  for (int64_t i = 0; i < last; i += lanes) {
    each([&](int r) {
      const Vector x = logit(r, i, lanes);
      store(x, out(r) + i);
      peaks[r] = hn::Max(peaks[r], x);
    });
  }
  Vector sums[Rows];
  each([&](int r) {
    peaks[r] = hn::MaxOfLanes(tag, peaks[r]);
    sums[r] = tails[r] = exp_of_negative(tails[r] - peaks[r]);
  });
  for (int64_t i = 0; i < last;) {
    Vector piece[Rows];
    each([&](int r) { piece[r] = splat(0); });
    for (const int64_t end = std::min(last, i + lanes * longest_float_sum); i < end; i += lanes) {
      Vector powers[Rows];
      each([&](int r) { powers[r] = exp_of_negative(load(out(r) + i) - peaks[r]); });
      each([&](int r) {
        store(powers[r], out(r) + i);
        piece[r] += powers[r];
      });
    }
    each([&](int r) { sums[r] += piece[r]; });
  }

  each([&](int r) {
    const Vector sum = hn::SumOfLanes(tag, sums[r]);
    if (task.totals != nullptr) {
      task.totals[first + r] = hn::GetLane(sum);
    } else {
      const Vector share = splat(1) / sum;
      for (int64_t i = 0; i < last; i += lanes) store(load(out(r) + i) * share, out(r) + i);
      tails[r] *= share;
    }
    store(tails[r], out(r) + last, count);
  });
}

void softmax(const SoftmaxRows& task) {
  int64_t row = 0;
  for (; row + 4 <= task.rows; row += 4) softmax_in_step<4>(task, row);
  for (; row < task.rows; ++row) softmax_in_step<1>(task, row);
}

HWY_FLATTEN void scale_row(const float* row, float factor, float* out, int64_t length) {
  for_each_vector(
      length, [&](int64_t i, int64_t n) { store(load(row + i, n) * splat(factor), out + i, n); });
}

HWY_FLATTEN void mask_row(float* row, const uint8_t* kept, int64_t length) {
  for_each_vector(length, [&](int64_t i, int64_t n) {
    const auto is_dropped = hn::Eq(load_as_floats(kept + i, n), splat(0));
    store(hn::IfThenZeroElse(is_dropped, load(row + i, n)), row + i, n);
  });
}

HWY_FLATTEN void log_softmax(const float* row, float* out, int64_t length) {
  const Vector highest = peak(length, [&](int64_t i, int64_t n) { return load(row + i, n); });
  const auto shifted = [&](int64_t i, int64_t n) { return load(row + i, n) - highest; };
  const Vector log_sum = splat(std::log(
      total(length, [&](int64_t i, int64_t n) { return exp_of_negative(shifted(i, n)); })));
  for_each_vector(length,
                  [&](int64_t i, int64_t n) { store(shifted(i, n) - log_sum, out + i, n); });
}

/// What takes the elements of a row to their normalized values.
class Normalizer {
 public:
  Normalizer(const float* row, int64_t length, const kind::Normalize& attributes) : row_(row) {
    const float share = 1 / static_cast<float>(length);
    // The mean in two parts, so that it is exact even where it dwarfs the deviations.
    const auto centered = [&](int64_t i, int64_t n) { return load(row + i, n) - splat(coarse_); };
    if (attributes.centered) {
      coarse_ = total(length, centered) * share;
      fine_ = total(length, centered) * share;
    }
    const float squares = total(length, [&](int64_t i, int64_t n) {
      const Vector d = centered(i, n);
      return d * d;
    });
    const float variance = std::max(squares * share - fine_ * fine_, 0.0F);
    factor_ = 1 / std::sqrt(variance + static_cast<float>(attributes.epsilon));
  }

  Vector factor() const { return splat(factor_); }
  Vector operator()(int64_t i, int64_t n) const {
    return (load(row_ + i, n) - splat(coarse_) - splat(fine_)) * factor();
  }

 private:
  const float* row_;
  float coarse_ = 0;
  float fine_ = 0;
  float factor_;
};

HWY_FLATTEN void normalize(const float* row, float* out, int64_t length,
                           const kind::Normalize& attributes, const Finish& finish) {
  const Normalizer normalized(row, length, attributes);
  const float* scale = finish.scale;
  const float* bias = finish.bias;
  for_each_vector(length, [&](int64_t i, int64_t n) {
    Vector y = normalized(i, n);
    if (scale != nullptr) y *= load(scale + i, n);
    if (bias != nullptr) y += load(bias + i, n);
    store(y, out + i, n);
  });
}

HWY_FLATTEN void normalize_slope(const float* row, const float* direction, float* out,
                                 int64_t length, const kind::Normalize& attributes) {
  const auto mean = [&](const auto& terms) {
    return splat(total(length, terms) / static_cast<float>(length));
  };
  const auto moved = [&](int64_t i, int64_t n) { return load(direction + i, n); };
  const Vector shift = attributes.centered ? mean(moved) : splat(0);
  const Normalizer normalized(row, length, attributes);
  const Vector stretch = mean([&](int64_t i, int64_t n) { return moved(i, n) * normalized(i, n); });
  for_each_vector(length, [&](int64_t i, int64_t n) {
    store((moved(i, n) - shift - normalized(i, n) * stretch) * normalized.factor(), out + i, n);
  });
}

HWY_FLATTEN void softmax_slope(const float* weights, float* direction, int64_t length,
                               float scale) {
  const Vector mean = splat(total(
      length, [&](int64_t i, int64_t n) { return load(weights + i, n) * load(direction + i, n); }));
  for_each_vector(length, [&](int64_t i, int64_t n) {
    store((load(direction + i, n) - mean) * load(weights + i, n) * splat(scale), direction + i, n);
  });
}

void provide_rows(Routines& routines) {
  routines.reduce_row = reduce_row;
  routines.reduce_rows = reduce_rows;
  routines.reduce_columns = reduce_columns;
  routines.softmax = softmax;
  routines.scale_row = scale_row;
  routines.mask_row = mask_row;
  routines.log_softmax = log_softmax;
  routines.normalize = normalize;
  routines.normalize_slope = normalize_slope;
  routines.softmax_slope = softmax_slope;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_rows)
#endif
