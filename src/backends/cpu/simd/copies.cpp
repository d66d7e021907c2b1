#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/copies.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

void copy_one_by_one(const float* from, float* to, MatrixCopy copy) {
  if (copy.columns < 4 && copy.rows > copy.columns) {
    copy = {copy.columns, copy.rows, copy.from_column, copy.from_row, copy.to_column, copy.to_row};
  }
  for (int64_t r = 0; r < copy.rows; ++r, from += copy.from_row, to += copy.to_row) {
    for (int64_t c = 0; c < copy.columns; ++c) to[c * copy.to_column] = from[c * copy.from_column];
  }
}

#if HWY_TARGET == HWY_SCALAR
void transpose(const float* from, float* to, const MatrixCopy& copy) {
  copy_one_by_one(from, to, copy);
}
#else
HWY_INLINE void transpose_4x4(const float* from, int64_t from_stride, float* to,
                              int64_t to_stride) {
  constexpr hn::FixedTag<float, 4> four;
  const auto row = [&](int r) { return hn::LoadU(four, from + r * from_stride); };
  const auto low_even = hn::InterleaveLower(four, row(0), row(2));
  const auto low_odd = hn::InterleaveLower(four, row(1), row(3));
  const auto high_even = hn::InterleaveUpper(four, row(0), row(2));
  const auto high_odd = hn::InterleaveUpper(four, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(four, low_even, low_odd), four, to);
  hn::StoreU(hn::InterleaveUpper(four, low_even, low_odd), four, to + to_stride);
  hn::StoreU(hn::InterleaveLower(four, high_even, high_odd), four, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(four, high_even, high_odd), four, to + 3 * to_stride);
}

// In strips a cache line wide. The last block of each axis overlaps the one before it.
void transpose(const float* from, float* to, const MatrixCopy& copy) {
  constexpr int64_t strip = 16;
  const auto [rows, columns, from_row, from_column, to_row, to_column] = copy;
  for (int64_t first = 0; first < columns; first += strip) {
    for (int64_t next_row = 0; next_row < rows; next_row += 4) {
      const int64_t r = std::min(next_row, rows - 4);
      for (int64_t next = first; next < std::min(first + strip, columns); next += 4) {
        const int64_t c = std::min(next, columns - 4);
        transpose_4x4(from + c * from_column + r, from_column, to + r * to_row + c, to_row);
      }
    }
  }
}
#endif

template <class T>
bool split_pixels(const T* from, T* to, const MatrixCopy& copy) {
  constexpr hn::ScalableTag<T> d;
  constexpr auto step = static_cast<int64_t>(hn::MaxLanes(d));
  const auto [rows, columns, from_row, from_column, to_row, to_column] = copy;
  if (rows < 2 || rows > 3 || columns < step) return false;
  if (from_row != 1 || to_column != 1 || from_column != rows) return false;
  for (int64_t next = 0; next < columns; next += step) {
    const int64_t c = std::min(next, columns - step);
    hn::Vec<decltype(d)> planes[3];
    if (rows == 2) {
      hn::LoadInterleaved2(d, from + 2 * c, planes[0], planes[1]);
    } else {
      hn::LoadInterleaved3(d, from + 3 * c, planes[0], planes[1], planes[2]);
      hn::StoreU(planes[2], d, to + 2 * to_row + c);
    }
    hn::StoreU(planes[0], d, to + c);
    hn::StoreU(planes[1], d, to + to_row + c);
  }
  return true;
}

/// Two or three planes into pixels, which is how a picture becomes channels-last.
template <class T>
bool join_planes(const T* from, T* to, const MatrixCopy& copy) {
  constexpr hn::ScalableTag<T> d;
  constexpr auto step = static_cast<int64_t>(hn::MaxLanes(d));
  const auto [rows, columns, from_row, from_column, to_row, to_column] = copy;
  if (columns < 2 || columns > 3 || rows < step) return false;
  if (from_row != 1 || to_column != 1 || to_row != columns) return false;
  for (int64_t next = 0; next < rows; next += step) {
    const int64_t r = std::min(next, rows - step);
    const auto first = hn::LoadU(d, from + r);
    const auto second = hn::LoadU(d, from + from_column + r);
    if (columns == 2) {
      hn::StoreInterleaved2(first, second, d, to + 2 * r);
    } else {
      hn::StoreInterleaved3(first, second, hn::LoadU(d, from + 2 * from_column + r), d, to + 3 * r);
    }
  }
  return true;
}

template <class T>
bool turn_picture(const T* from, T* to, const MatrixCopy& copy) {
  return join_planes(from, to, copy) || split_pixels(from, to, copy);
}

HWY_FLATTEN void copy_matrix(const float* from, float* to, const MatrixCopy& copy) {
  const auto [rows, columns, from_row, from_column, to_row, to_column] = copy;
  if (to_column == 1 && columns >= 4 && from_column == 1) {
    for (int64_t r = 0; r < rows; ++r, from += from_row, to += to_row) {
      for_each_vector(columns, [&](int64_t i, int64_t n) { store(load(from + i, n), to + i, n); });
    }
  } else if (to_column == 1 && columns >= 4 && from_column == 0) {
    for (int64_t r = 0; r < rows; ++r, from += from_row, to += to_row) {
      const Vector value = splat(*from);
      for_each_vector(columns, [&](int64_t i, int64_t n) { store(value, to + i, n); });
    }
  } else if (to_column == 1 && columns >= 4 && from_row == 1 && rows >= 4) {
    transpose(from, to, copy);
  } else if (!turn_picture(from, to, copy)) {
    copy_one_by_one(from, to, copy);
  }
}

HWY_FLATTEN void spread_groups(const GroupedPatch& shared) {
  const auto [from, to, outputs, group_inputs, group_outputs] = shared;
  const int64_t stretch = to.pixel_stride / group_inputs;
  for (int64_t input = 0; input < group_inputs; ++input) {
    int32_t sources[lanes];
    for (int64_t i = 0; i < lanes; ++i)
      sources[i] = static_cast<int32_t>(i / group_outputs * group_inputs + input);
    const auto order = hn::SetTableIndices(tag, sources);
    for (int64_t output = 0; output < outputs; output += lanes) {
      const int64_t first = output / group_outputs * group_inputs;
      const int64_t count = (outputs - output) / group_outputs * group_inputs;
      for (int64_t y = 0; y < to.height; ++y) {
        for (int64_t x = 0; x < to.width; ++x) {
          store(hn::TableLookupLanes(load(from.at(y, x) + first, count), order),
                to.at(y, x) + input * stretch + output);
        }
      }
    }
  }
}

void provide_copies(Routines& routines) {
  routines.copy_matrix = copy_matrix;
  routines.turn_picture = turn_picture<uint8_t>;
  routines.spread_groups = spread_groups;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_copies)
#endif
