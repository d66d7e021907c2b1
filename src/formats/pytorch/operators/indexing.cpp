#include "ops/indexing.h"

#include "formats/pytorch/operators/common.h"
#include "ops/selection.h"
#include "ops/slicing.h"

namespace tercel::pytorch {
namespace {

Tensor coordinates_in(Args a, const Tensor& mask) {
  return a.call().result(ops::nonzero_coordinates(a.call().compute(with_an_axis(mask))));
}

Tensor nonzero(Args a) {
  return matrix_transpose(slice(coordinates_in(a, a.self()), 0, 0, a.self().rank()));
}

Tensors nonzero_by_axis(Args a) { return ops::unstack(coordinates_in(a, a.self()), 0); }

Tensor select_masked(Args a) {
  const Tensors alike = xp::broadcast_arrays(std::array{a.self(), a.tensor("mask")});
  return take(flattened(alike[0]), flattened(coordinates_in(a, flattened(alike[1]))), 0);
}

Tensor select_indices(Args a) {
  const Tensor picked = take(with_an_axis(a.self()), flattened(a.tensor("index")), a.axis());
  return a.self().rank() == 0 ? reshape(picked, {}) : picked;
}

Tensor gather(Args a) {
  const Tensor index = a.tensor("index");
  if (index.size() == 0) return full(a.self().dtype(), index.shape(), 0);
  return reshape(ops::take_along_axis(with_an_axis(a.self()), with_an_axis(index), a.axis()),
                 index.shape());
}

Tensor take_along(Args a) {
  if (!a.has("dim")) return take(flattened(a.self()), flattened(a.tensor("indices")), 0);
  return xp::take_along_axis(with_an_axis(a.self()), with_an_axis(a.tensor("indices")), a.axis());
}

Tensor embed(Args a) {
  const Tensor table = a.tensor("weight");
  return take(table, ops::from_the_start(a.tensor("indices"), table.extent(0)), 0);
}

Tensors embed_bags(Args a) {
  const Tensor indices = flattened(a.as(DType::i64, "indices"));
  const Tensor offsets = a.as(DType::i64, "offsets");
  const int64_t bags = offsets.extent(0) - (a.flag("include_last_offset") ? 1 : 0);
  Tensor rows = take(a.self(), ops::from_the_start(indices, a.self().extent(0)), 0);
  if (a.has("per_sample_weights")) rows = rows * expand_dims(a.tensor("per_sample_weights"), 1);

  // Each offset starts a bag, so a row's bag is the count of offsets up to it, less one.
  const Tensor starts = scatter(full(DType::i64, {indices.size() + 1}, 0), offsets,
                                full(DType::i64, offsets.shape(), 1), Merge::add);
  Tensor owners = slice(cumulative_sum(starts, 0), 0, 0, indices.size()) - 1;
  owners = where(less(owners, bags), owners, -1);
  if (a.has("padding_idx")) {
    const int64_t padding = a.integer("padding_idx");
    owners = where(equal(indices, integer_constant(padding)), -1, owners);
  }
  const auto merged = [&](const Tensor& x, Merge merge, double empty) {
    return ops::merge_segments(x, owners, bags, merge, scalar(x.dtype(), empty));
  };
  const int64_t mode = a.integer("mode", 0);
  if (mode == 0) return {merged(rows, Merge::add, 0)};
  const Tensor counts = merged(full(rows.dtype(), {indices.size(), 1}, 1), Merge::add, 0);
  if (mode == 1) return {merged(rows, Merge::add, 0) / maximum(counts, 1)};
  return {where(equal(counts, 0), 0, merged(rows, Merge::maximum, -infinity))};
}

Tensor one_hot(Args a) {
  const Tensor x = a.self();
  int64_t classes = a.integer("num_classes", -1);
  if (classes == -1) classes = element_count({a.call().read(xp::max(x)).to_integers()[0]}) + 1;
  return ops::one_hot(ops::checked_lengths(x, element_count({classes}) - 1), classes, -1,
                      integer_constant(1), integer_constant(0));
}

}  // namespace

std::vector<xp::Index> key_of(Args a, const Shape& indexed) {
  std::vector<xp::Index> key;
  for (const Tensor& entry : a.tensors("indices")) {
    if (!entry) {
      key.emplace_back(xp::Slice());
    } else if (entry.dtype() != DType::boolean && entry.dtype() != DType::u8) {
      key.emplace_back(entry);
    } else {
      const int last = static_cast<int>(key.size()) + entry.rank();
      require(entry.rank() > 0 && last <= indexed.size() &&
                  entry.shape() == indexed.range(last - entry.rank(), last),
              "a mask of {} does not fit {} from axis {} on", entry.shape(), indexed, key.size());
      std::ranges::copy(ops::unstack(coordinates_in(a, entry), 0), std::back_inserter(key));
    }
  }
  return key;
}

Rows indexing_rows() {
  return {
      {"index _unsafe_index", "self:Tensor, indices:list",
       [](Args a) { return xp::get_item(a.self(), key_of(a, a.self().shape())); }},
      {"index_select", "self, dim, index", select_indices},
      {"gather", "self, dim, index, sparse_grad", gather},
      {"take", "self, index",
       [](Args a) { return take(flattened(a.self()), a.tensor("index"), 0); }},
      {"take_along_dim", "self, indices, dim", take_along},
      {"masked_select", "self, mask", select_masked},
      {"nonzero argwhere", "self", nonzero},
      {"nonzero_numpy where", "self", nonzero_by_axis, Gives::tensors},
      {"embedding", "weight, indices, padding_idx, scale_grad_by_freq, sparse", embed},
      {"embedding_bag _embedding_bag _embedding_bag_forward_only",
       "weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights, "
       "include_last_offset, padding_idx",
       embed_bags, Gives::quadruple},
      {"one_hot", "self, num_classes", one_hot},
  };
}

}  // namespace tercel::pytorch
