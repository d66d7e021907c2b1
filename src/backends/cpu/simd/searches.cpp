// Searches for the elements that sort first. NaN is larger than any number.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/searches.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

/// The position of the first element that `matches`, or else `length`.
template <class Matches>
HWY_INLINE int64_t find(const float* row, int64_t length, const Matches& matches) {
  int64_t i = 0;
  for (; i + lanes <= length; i += lanes) {
    const auto found = matches(load(row + i));
    if (!hn::AllFalse(tag, found)) return i + hn::FindFirstTrue(tag, found);
  }
  const int64_t lane = hn::FindFirstTrue(tag, matches(load(row + i, length - i)));
  return lane < 0 ? length : std::min(i + lane, length);
}

HWY_FLATTEN int64_t find_beyond(const float* row, int64_t length, float bound, bool above) {
  const Vector limit = splat(bound);
  if (above) return find(row, length, [&](Vector x) { return hn::Not(hn::Le(x, limit)); });
  return find(row, length, [&](Vector x) { return hn::Not(hn::Ge(x, limit)); });
}

// The maximum first, and then its place, while the row is in cache: both loops are free of the
// chain of dependencies that carrying positions along would make.
HWY_FLATTEN int64_t find_largest(const float* row, int64_t length) {
  Vector highest = splat(-infinity);
  int64_t i = 0;
  for (; i + 4 * lanes <= length; i += 4 * lanes) {
    const auto pair = [&](int64_t at) { return maximum(load(row + at), load(row + at + lanes)); };
    highest = maximum(maximum(pair(i), pair(i + 2 * lanes)), highest);
  }
  for (; i < length; i += lanes) {
    highest = maximum(filled(load(row + i, length - i), length - i, -infinity), highest);
  }
  if (!hn::AllFalse(tag, hn::IsNaN(highest))) return find_beyond(row, length, infinity, true);
  highest = hn::MaxOfLanes(tag, highest);
  return find(row, length, [&](Vector x) { return hn::Eq(x, highest); });
}

HWY_FLATTEN void find_largest_in_columns(const float* input, int64_t rows, int64_t row_stride,
                                         int64_t columns, int64_t* positions) {
  for_each_vector(columns, [&](int64_t column, int64_t count) {
    Vector highest = load(input + column, count);
    Vector place = splat(0);
    for (int64_t r = 1; r < rows; ++r) {
      const Vector x = load(input + r * row_stride + column, count);
      const auto stays = hn::Or(hn::Le(x, highest), hn::IsNaN(highest));
      highest = hn::IfThenElse(stays, highest, x);
      place = hn::IfThenElse(stays, place, splat(static_cast<float>(r)));
    }
    float places[lanes];
    store(place, places);
    for (int64_t i = 0; i < count; ++i) positions[column + i] = static_cast<int64_t>(places[i]);
  });
}

void provide_searches(Routines& routines) {
  routines.find_beyond = find_beyond;
  routines.find_largest = find_largest;
  routines.find_largest_in_columns = find_largest_in_columns;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_searches)
#endif
