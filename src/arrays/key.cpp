#include "arrays/key.h"

#include <algorithm>

#include "arrays/axes.h"
#include "tercel/evaluate.h"

namespace tercel::xp {
namespace {

bool is_mask(const Tensor& x) { return x.dtype() == DType::boolean; }

int axes_taken_by(const Index& entry) {
  if (const auto* tensor = std::get_if<Tensor>(&entry))
    return is_mask(*tensor) ? tensor->rank() : 1;
  return std::holds_alternative<int64_t>(entry) || std::holds_alternative<Slice>(entry) ? 1 : 0;
}

/// In NumPy, the axes of the indices take the place of the tensors and integers in a key if those
/// stand side by side, and otherwise come first.
bool picks_are_adjacent(std::span<const Index> entries) {
  const auto is_pick = [](const Index& entry) {
    return std::holds_alternative<Tensor>(entry) || std::holds_alternative<int64_t>(entry);
  };
  const auto first = std::ranges::find_if(entries, is_pick);
  return std::none_of(std::find_if_not(first, entries.end(), is_pick), entries.end(), is_pick);
}

}  // namespace

Tensor checked_indices(const Tensor& indices, int64_t extent) {
  require(is_integer(indices.dtype()), "indices must be integers, not {}", indices.dtype());
  if (is_computed(indices)) {
    for (const int64_t index : elements_of(indices).to_integers())
      ops::resolve_position(index, extent);
  }
  // Those past int64 must not wrap around and count from the end.
  return cast(indices.dtype() == DType::u64 ? xp::minimum(indices, extent) : indices, DType::i64);
}

Key::Key(const Shape& indexed, std::span<const Index> entries) {
  int64_t spare = indexed.size();
  for (const Index& entry : entries) spare -= axes_taken_by(entry);
  require(spare >= 0, "{} indices are too many for the shape {}", indexed.size() - spare, indexed);

  const auto next_extent = [&] { return indexed[stretches.size()]; };
  const auto keep = [&](const Slice& slice) {
    stretches.push_back(ops::stretch_of(slice.start, slice.stop, slice.step, next_extent()));
    shape.push_back(stretches.back().count);
  };
  const auto gather_last = [&](Tensor positions) {
    gathered.push_back(shape.size() - 1);
    indices.push_back(std::move(positions));
  };
  bool has_ellipsis = false;
  for (const Index& entry : entries) {
    if (const auto* position = std::get_if<int64_t>(&entry)) {
      stretches.push_back({ops::resolve_position(*position, next_extent()), 1, 1});
    } else if (const auto* slice = std::get_if<Slice>(&entry)) {
      keep(*slice);
    } else if (std::holds_alternative<NewAxis>(entry)) {
      shape.push_back(1);
    } else if (std::holds_alternative<Ellipsis>(entry)) {
      require(!std::exchange(has_ellipsis, true), "an index can have only one ellipsis");
      for (; spare > 0; --spare) keep({});
    } else if (const auto& tensor = std::get<Tensor>(entry); !is_mask(tensor)) {
      keep({});
      gather_last(checked_indices(tensor, shape.back()));
    } else {
      // The axes under a mask become one.
      const int first = stretches.size();
      require(tensor.shape() == indexed.range(first, first + tensor.rank()),
              "a mask of {} does not fit {} from axis {} on", tensor.shape(), indexed, first);
      for (const int64_t extent : tensor.shape()) stretches.push_back({0, extent, 1});
      shape.push_back(tensor.size());
      gather_last(nonzero(flattened(tensor))[0]);
    }
  }
  while (stretches.size() < indexed.size()) keep({});
  if (!gathered.empty() && picks_are_adjacent(entries)) landing = gathered[0];
}

}  // namespace tercel::xp
