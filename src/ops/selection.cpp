#include "ops/selection.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/elements.h"
#include "core/fail.h"
#include "core/ranking.h"

namespace tercel::ops {
namespace {

using List = std::vector<int64_t>;

Array as_array(const List& list) { return Array::of({std::ssize(list)}, list); }

/// An element as something that compares, and whose default value is its zero.
template <class T>
auto plain(T element) {
  if constexpr (std::same_as<T, Text>) {
    return element.view();
  } else if constexpr (NarrowFloat<T>) {
    return static_cast<float>(element);
  } else {
    return element;
  }
}

template <class Function>
auto visit_elements(const Array& x, const Function& function) {
  if (x.dtype() == DType::string) return function(x.values<const Text>());
  return visit_dtype(x.dtype(), [&]<class T>() { return function(x.values<const T>()); });
}

/// Numbers that order the elements, and are equal only for equal ones.
std::vector<uint64_t> keys_of(const Array& x) {
  return visit_elements(x, []<class T>(std::span<const T> elements) {
    std::vector<uint64_t> keys(elements.size());
    if constexpr (std::same_as<T, Text>) {
      std::vector<std::string_view> words(elements.size());
      std::ranges::transform(elements, words.begin(), &Text::view);
      std::ranges::sort(words);
      std::ranges::transform(elements, keys.begin(), [&](Text text) {
        return std::ranges::lower_bound(words, text.view()) - words.begin();
      });
    } else {
      std::ranges::transform(elements, keys.begin(),
                             [](T value) { return sort_key(plain(value)); });
    }
    return keys;
  });
}

/// The rows in lexicographic order, with equal ones as they occur.
List sorted_rows(std::span<const uint64_t> keys, int64_t count, int64_t width) {
  require(count <= most_ranked, "{} rows are too many to sort", count);
  List order(count);
  std::iota(order.begin(), order.end(), 0);
  if (width != 1) {
    std::ranges::stable_sort(order, std::ranges::lexicographical_compare,
                             [&](int64_t row) { return keys.subspan(row * width, width); });
    return order;
  }
  std::vector<Rank<uint64_t>> ranks(count);
  for (const int64_t row : order) ranks[row] = rank_of(keys[row], row, false);
  sort_least(ranks, ranks.size());
  std::ranges::transform(ranks, order.begin(), position_in<Rank<uint64_t>>);
  return order;
}

}  // namespace

Array nonzero_offsets(const Array& x) {
  return visit_elements(x, []<class T>(std::span<const T> elements) {
    const auto counts = [](T element) { return plain(element) != decltype(plain(element))(); };
    const int64_t total = std::ranges::count_if(elements, counts);
    Array result = Array::uninitialized(DType::i64, {total});
    // Every offset is written, and only those that count are kept: a branch would be a coin toss.
    int64_t* offsets = result.values<int64_t>().data();
    for (int64_t offset = 0, found = 0; found < total; ++offset) {
      offsets[found] = offset;
      found += static_cast<int64_t>(counts(elements[offset]));
    }
    return result;
  });
}

Array nonzero_coordinates(const Array& x) {
  const Array offsets = nonzero_offsets(x);
  const int64_t count = offsets.size();
  if (x.rank() == 1) return offsets.reshaped({1, count});
  Array result = Array::uninitialized(DType::i64, {x.rank(), count});
  if (result.size() == 0) return result;
  const int last = x.rank() - 1;
  int64_t* column = result.values<int64_t>().data();
  Shape point = Shape::filled(x.rank(), 0);
  for (int64_t previous = 0; const int64_t offset : offsets.values<const int64_t>()) {
    point[last] += offset - std::exchange(previous, offset);
    for (int axis = last; point[axis] >= x.shape()[axis]; --axis) {
      point[axis - 1] += point[axis] / x.shape()[axis];
      point[axis] %= x.shape()[axis];
    }
    for (int axis = 0; axis <= last; ++axis) column[axis * count] = point[axis];
    ++column;
  }
  return result;
}

Distinct distinct_rows(const Array& rows, bool sorted) {
  const int64_t count = rows.shape()[0];
  const int64_t width = rows.shape()[1];
  const std::vector<uint64_t> keys = keys_of(rows);
  const auto keys_in = [&](int64_t row) { return std::span(keys).subspan(row * width, width); };
  List order = sorted_rows(keys, count, width);

  List first_like(count);
  for (int64_t first = -1; const int64_t row : order) {
    if (first < 0 || !std::ranges::equal(keys_in(first), keys_in(row))) first = row;
    first_like[row] = first;
  }
  if (!sorted) std::iota(order.begin(), order.end(), 0);
  List firsts;
  List counts;
  List inverse(count);
  for (const int64_t row : order) {
    if (first_like[row] == row) {
      inverse[row] = std::ssize(firsts);
      firsts.push_back(row);
      counts.push_back(0);
    }
    inverse[row] = inverse[first_like[row]];
    ++counts[inverse[row]];
  }
  return {as_array(firsts), as_array(inverse), as_array(counts)};
}

}  // namespace tercel::ops
