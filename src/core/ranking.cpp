// Quicksort without branches on the data, since mispredicted ones are most of what `std::sort` and
// `std::nth_element` cost on unordered numbers.

#include "core/ranking.h"

#include <algorithm>
#include <utility>

namespace tercel {
namespace {

/// Gives the place of the pivot, which has the lesser ranks before it.
template <class R>
size_t partition(std::span<R> ranks) {
  R& a = ranks[ranks.size() / 4];
  R& b = ranks[ranks.size() / 2];
  R& c = ranks[ranks.size() * 3 / 4];
  R* const higher = a < b ? &b : &a;
  R* const lower = a < b ? &a : &b;
  R* const capped = c < *higher ? &c : higher;
  std::swap(*(*lower < *capped ? capped : lower), ranks.back());

  const R pivot = ranks.back();
  size_t lesser = 0;
  for (R& rank : ranks.first(ranks.size() - 1)) {
    const R moved = std::exchange(rank, ranks[lesser]);
    ranks[lesser] = moved;
    lesser += static_cast<size_t>(moved < pivot);
  }
  std::swap(ranks[lesser], ranks.back());
  return lesser;
}

template <class R>
void sort_few(std::span<R> ranks) {
  for (size_t end = 1; end < ranks.size(); ++end) {
    R carried = ranks[end];
    for (R& rank : ranks.first(end)) {
      const R lesser = carried < rank ? carried : rank;
      carried ^= rank ^ lesser;
      rank = lesser;
    }
    ranks[end] = carried;
  }
}

/// Puts in their sorted places the ranks that belong from `first` up to `last`.
template <class R>
void place(std::span<R> ranks, size_t first, size_t last, int patience) {
  constexpr size_t few = 12;
  for (; ranks.size() > few; --patience) {
    if (patience == 0) {  // The pivots were bad, and would make the time quadratic.
      std::partial_sort(ranks.begin(), ranks.begin() + last, ranks.end());
      return;
    }
    const size_t pivot = partition(ranks);
    if (first < pivot) place(ranks.first(pivot), first, std::min(last, pivot), patience - 1);
    if (last <= pivot + 1) return;
    ranks = ranks.subspan(pivot + 1);
    first -= std::min(first, pivot + 1);
    last -= pivot + 1;
  }
  sort_few(ranks);
}

template <class R>
void place(std::span<R> ranks, size_t first, size_t last) {
  place(ranks, first, last, 3 * static_cast<int>(std::bit_width(ranks.size())));
}

}  // namespace

void sort_least(std::span<uint64_t> ranks, size_t count) { place(ranks, 0, count); }
void sort_least(std::span<__uint128_t> ranks, size_t count) { place(ranks, 0, count); }
void select_least(std::span<uint64_t> ranks, size_t count) { place(ranks, count - 1, count); }
void select_least(std::span<__uint128_t> ranks, size_t count) { place(ranks, count - 1, count); }

}  // namespace tercel
