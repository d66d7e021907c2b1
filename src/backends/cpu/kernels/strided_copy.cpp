#include "backends/cpu/kernels/strided_copy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/split.h"

namespace tercel::cpu {
namespace {

/// A square of narrow elements with a 64-bit word to a side, by swapping ever smaller corners.
template <int64_t Bytes>
void transpose_square(const std::byte* from, int64_t from_stride, std::byte* to,
                      int64_t to_stride) {
  constexpr int side = 8 / Bytes;
  std::array<uint64_t, side> words;
#pragma GCC unroll 8
  for (int i = 0; i < side; ++i) std::memcpy(&words[i], from + i * from_stride * Bytes, 8);
#pragma GCC unroll 3
  for (int half = side / 2; half > 0; half /= 2) {
    const int bits = half * Bytes * 8;
    const uint64_t low_halves = ~uint64_t{0} / ((uint64_t{1} << bits) + 1);
#pragma GCC unroll 8
    for (int i = 0; i < side; ++i) {
      if ((i & half) != 0) continue;
      const uint64_t change = ((words[i] >> bits) ^ words[i + half]) & low_halves;
      words[i] ^= change << bits;
      words[i + half] ^= change;
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < side; ++i) std::memcpy(to + i * to_stride * Bytes, &words[i], 8);
}

template <int64_t Bytes>
void copy_elements(const std::byte* from, std::byte* to, const MatrixCopy& copy) {
  const auto [rows, columns, from_row, from_column, to_row, to_column] = copy;
  if constexpr (constexpr int64_t side = 8 / Bytes; side > 1) {
    if (from_row == 1 && to_column == 1 && rows >= side && columns >= side) {
      // The last square of each axis overlaps the one before it.
      for (int64_t next_row = 0; next_row < rows; next_row += side) {
        for (int64_t next = 0; next < columns; next += side) {
          const int64_t r = std::min(next_row, rows - side);
          const int64_t c = std::min(next, columns - side);
          transpose_square<Bytes>(from + (c * from_column + r) * Bytes, from_column,
                                  to + (r * to_row + c) * Bytes, to_row);
        }
      }
      return;
    }
  }
  for (int64_t r = 0; r < rows; ++r, from += from_row * Bytes, to += to_row * Bytes) {
    if (from_column == 1 && to_column == 1) {
      std::memcpy(to, from, columns * Bytes);
      continue;
    }
    if (Bytes == 1 && from_column == 0 && to_column == 1) {
      std::fill_n(to, columns, *from);
      continue;
    }
    for (int64_t c = 0; c < columns; ++c) {
      std::memcpy(to + c * to_column * Bytes, from + c * from_column * Bytes, Bytes);
    }
  }
}

}  // namespace

void copy_matrix(const std::byte* from, std::byte* to, const MatrixCopy& copy,
                 int64_t element_bytes, const Routines& routines) {
  switch (element_bytes) {
    case 1:
      if (!routines.turn_picture(reinterpret_cast<const uint8_t*>(from),
                                 reinterpret_cast<uint8_t*>(to), copy)) {
        copy_elements<1>(from, to, copy);
      }
      break;
    case 2: copy_elements<2>(from, to, copy); break;
    case 8: copy_elements<8>(from, to, copy); break;
    default:
      routines.copy_matrix(reinterpret_cast<const float*>(from), reinterpret_cast<float*>(to),
                           copy);
  }
}

StridedCopy::StridedCopy(const Layout& from, const Layout& to, int64_t element_bytes,
                         const Routines& routines)
    : element_bytes_(element_bytes), routines_(&routines) {
  const Axes order = to.order();
  std::array layouts{from.permuted(order), to.permuted(order)};
  collapse(layouts);
  outer_ = layouts[0].shape;
  outer_from_ = layouts[0].strides;
  outer_to_ = layouts[1].strides;
  const auto take_axis = [&](int axis, int64_t& extent, int64_t& from_stride, int64_t& to_stride) {
    std::tie(extent, from_stride, to_stride) =
        axis < 0 ? std::tuple<int64_t, int64_t, int64_t>(1, 1, 1)
                 : std::tuple(outer_[axis], outer_from_[axis], outer_to_[axis]);
    if (axis < 0) return;
    for (Shape* list : {&outer_, &outer_from_, &outer_to_}) list->erase(axis);
  };
  // The matrix has the destination's innermost axis across and, in a transposition, the source's
  // down.
  take_axis(outer_.size() - 1, matrix_.columns, matrix_.from_column, matrix_.to_column);
  const int64_t* unit = std::ranges::find(outer_from_, 1);
  const bool transposes = unit != outer_from_.end() && std::abs(matrix_.from_column) > 1;
  take_axis(transposes ? static_cast<int>(unit - outer_from_.begin()) : outer_.size() - 1,
            matrix_.rows, matrix_.from_row, matrix_.to_row);
  outer_count_ = element_count(outer_);
}

void StridedCopy::run(const void* from, void* to, int threads) const {
  const int64_t matrix_size = matrix_.rows * matrix_.columns;
  if (outer_count_ * matrix_size == 0) return;
  // Where there are few matrices, each is cut along its longer side.
  const int64_t cycles = std::max<int64_t>(matrix_size / (matrix_.from_column == 1 ? 4 : 1), 16);
  const bool cuts_rows = matrix_.rows * 8 >= matrix_.columns || matrix_.rows >= 64;
  const int64_t side = cuts_rows ? matrix_.rows : matrix_.columns;
  const int64_t cuts =
      std::min(side, ceil_div(task_count(threads, outer_count_ * cycles), outer_count_));
  Split(threads, outer_count_ * cuts, ceil_div(cycles, cuts)).run([&](Range pieces, int) {
    int64_t source = 0;
    int64_t target = 0;
    for (int64_t piece = pieces.first, left = 0; piece < pieces.last; ++piece, --left) {
      MatrixCopy copy = matrix_;
      // Small matrices come in long runs along the last outer axis, where a step needs no division.
      if (left > 0) {
        source += outer_from_.back();
        target += outer_to_.back();
      } else {
        const Range part = part_of(side, cuts, piece % cuts);
        (cuts_rows ? copy.rows : copy.columns) = part.size();
        source = offset_of(piece / cuts, outer_, outer_from_) +
                 part.first * (cuts_rows ? copy.from_row : copy.from_column);
        target = offset_of(piece / cuts, outer_, outer_to_) +
                 part.first * (cuts_rows ? copy.to_row : copy.to_column);
        left = cuts > 1 || outer_.empty() ? 1 : outer_.back() - piece % outer_.back();
      }
      copy_matrix(static_cast<const std::byte*>(from) + source * element_bytes_,
                  static_cast<std::byte*>(to) + target * element_bytes_, copy, element_bytes_,
                  *routines_);
    }
  });
}

}  // namespace tercel::cpu
