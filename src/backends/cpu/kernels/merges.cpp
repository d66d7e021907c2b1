#include "backends/cpu/kernels/merges.h"

#include <array>

#include "core/elements.h"

#include "reference/arithmetic.h"
#include "reference/kernels.h"

namespace tercel::cpu {
namespace {

/// Loops of this fixed length are the ones that the compiler vectorises.
template <class T>
constexpr int64_t block = 64 / sizeof(T);

template <Merge How, class T>
[[gnu::always_inline]] inline T merged(T present, T update) {
  return reference::arithmetic::merged(How, present, update);
}

template <class T, class Body>
[[gnu::always_inline]] inline void for_each_index(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + block<T> <= count; i += block<T>) {
#pragma GCC ivdep
#pragma GCC unroll 4
    for (int64_t j = 0; j < block<T>; ++j) body(i + j);
  }
  for (; i < count; ++i) body(i);
}

template <Merge How, class T>
void merge_row(T* __restrict totals, const T* __restrict row, int64_t count) {
  for_each_index<T>(count, [&](int64_t i) { totals[i] = merged<How>(totals[i], row[i]); });
}

template <Merge How, class T>
T reduce_line(const T* line, int64_t length) {
  T total = line[0];
  int64_t i = 1;
  if (length > 4 * block<T>) {
    std::array<T, block<T>> totals;
    std::copy_n(line + i, block<T>, totals.begin());
    for (i += block<T>; i + block<T> <= length; i += block<T>) {
#pragma GCC unroll 8
      for (int64_t j = 0; j < block<T>; ++j) totals[j] = merged<How>(totals[j], line[i + j]);
    }
    for (const T part : totals) total = merged<How>(total, part);
  }
  for (; i < length; ++i) total = merged<How>(total, line[i]);
  return total;
}

template <Merge How, class T>
void reduce(const MergedRows& task, double divisor) {
  const auto [untyped, rows, stride, columns, output] = task;
  const auto* input = static_cast<const T*>(untyped);
  auto* totals = static_cast<T*>(output);
  if (stride == 1) {
    *totals = reduce_line<How>(input, rows);
  } else {
    std::copy_n(input, columns, totals);
    for (int64_t r = 1; r < rows; ++r) merge_row<How>(totals, input + r * stride, columns);
  }
  if constexpr (std::floating_point<T>) {
    for (T& total : std::span(totals, divisor != 1 ? columns : 0)) total /= divisor;
  }
}

template <Merge How, class Total, class T>
void accumulate_row(Total* __restrict totals, const T* __restrict row, T* __restrict results,
                    int64_t count) {
  for_each_index<T>(
      count, [&](int64_t i) { results[i] = totals[i] = merged<How, Total>(totals[i], row[i]); });
}

template <Merge How, class T, class Total>
void accumulate_in(const MergedRows& task) {
  const auto [untyped, rows, stride, columns, output] = task;
  const auto* input = static_cast<const T*>(untyped);
  auto* results = static_cast<T*>(output);
  std::copy_n(input, columns, results);
  if (stride == 1) {
    Total total = input[0];
    for (int64_t i = 1; i < rows; ++i) results[i] = total = merged<How, Total>(total, input[i]);
    return;
  }
  std::array<Total, most_accumulated_columns> totals;
  std::copy_n(input, columns, totals.begin());
  for (int64_t r = 1; r < rows; ++r) {
    accumulate_row<How>(totals.data(), input + r * stride, results + r * stride, columns);
  }
}

// A float loses accuracy as it takes in more terms, so a long run is in double precision.
template <Merge How, class T>
void accumulate(const MergedRows& task) {
  using Wide = std::conditional_t<std::floating_point<T>, double, T>;
  task.rows > 256 ? accumulate_in<How, T, Wide>(task) : accumulate_in<How, T, T>(task);
}

template <Merge How, class T>
void scatter(const ScatteredRows& task) {
  const auto [untyped, indices, count, width, output, extent, owned] = task;
  const auto* updates = static_cast<const T*>(untyped);
  auto* table = static_cast<T*>(output);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = indices[i] + (indices[i] < 0 ? extent : 0);
    if (row < owned.first || row >= owned.last) {
      if (row < 0 || row >= extent) reference::resolve_index(indices[i], extent);  // throws
    } else if (width == 1) {
      table[row] = merged<How>(table[row], updates[i]);
    } else {
      merge_row<How>(table + row * width, updates + i * width, width);
    }
  }
}

template <Merge How, class T>
// NOLINTNEXTLINE(*-casting, *-c-style-cast): the linter takes each `How` for a cast
constexpr MergeLoops loops{reduce<How, T>, accumulate<How, T>, scatter<How, T>};

template <class T>
constexpr MergeLoops replacing{nullptr, nullptr, scatter<Merge::replace, T>};

template <class T>
const MergeLoops* loops_of(Merge merge) {
  if (merge == Merge::maximum) return &loops<Merge::maximum, T>;
  if (merge == Merge::minimum) return &loops<Merge::minimum, T>;
  if constexpr (std::signed_integral<T>) {
    return loops_of<std::make_unsigned_t<T>>(merge);  // These wrap alike.
  } else {
    return merge == Merge::add ? &loops<Merge::add, T> : &loops<Merge::multiply, T>;
  }
}

}  // namespace

const MergeLoops* merge_loops(DType dtype, Merge merge) {
  if (merge == Merge::replace) {
    constexpr std::array by_width{&replacing<uint8_t>, &replacing<uint16_t>, &replacing<uint32_t>,
                                  &replacing<uint64_t>};
    return by_width.at(std::countr_zero<uint64_t>(size_of(dtype)));
  }
  return visit_dtype(dtype, [&]<class T>() -> const MergeLoops* {
    if constexpr (std::same_as<T, bool>) {
      const bool is_or = merge == Merge::add || merge == Merge::maximum;
      return loops_of<uint8_t>(is_or ? Merge::maximum : Merge::minimum);
    } else if constexpr (NarrowFloat<T>) {
      refuse_arithmetic(dtype);
    } else {
      return loops_of<T>(merge);
    }
  });
}

Reducer::Reducer(DType dtype, ReduceFunction function, const Routines& routines)
    : function_(function),
      routines_(&routines),
      loops_(dtype == DType::f32 ? nullptr : merge_loops(dtype, reference::merge_of(function))) {}

void Reducer::operator()(const MergedRows& rows, double divisor) const {
  const auto* input = static_cast<const float*>(rows.input);
  auto* output = static_cast<float*>(rows.output);
  const auto by = static_cast<float>(divisor);
  if (loops_ != nullptr) {
    loops_->reduce(rows, divisor);
  } else if (rows.row_stride == 1) {
    *output = routines_->reduce_row(function_, input, rows.rows) / by;
  } else {
    routines_->reduce_columns(function_,
                              {input, rows.rows, rows.row_stride, rows.columns, output, by});
  }
}

}  // namespace tercel::cpu
