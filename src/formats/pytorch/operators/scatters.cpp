#include "formats/pytorch/operators/common.h"
#include "graph/node.h"
#include "ops/indexing.h"
#include "ops/slicing.h"

namespace tercel::pytorch {
namespace {

/// Merges `updates` into `x`, at the places that an operator's indices name.
using Put = std::function<Tensor(const Tensor& x, const Tensor& updates, Merge merge)>;

/// `x` with `updates` at the places that `view` reads.
Tensor put_where_read(const Tensor& x, const std::function<Tensor(const Tensor&)>& view,
                      Tensor updates, Merge merge) {
  const Tensor offsets = view(reshape(iota(x.size()), x.shape()));
  while (updates.rank() > offsets.rank()) updates = squeeze(updates, 0);
  return reshape(scatter(flattened(x), offsets, broadcast_to(updates, offsets.shape()), merge),
                 x.shape());
}

Tensor put_indexed(Args a) {
  const Tensor x = a.self();
  const Tensor values = a.as(x.dtype(), "values");
  const Tensors indices = a.tensors("indices");
  const bool adds = a.flag("accumulate");
  // One value under a mask needs no count of the places.
  if (indices.size() == 1 && indices[0] && indices[0].dtype() == DType::boolean &&
      values.size() == 1 && !adds) {
    return xp::set_item(x, std::array{xp::Index(indices[0])}, reshape(values, {}));
  }
  const std::vector<xp::Index> key = key_of(a, x.shape());
  if (!adds) return xp::set_item(x, key, values);
  return put_where_read(
      x, [&](const Tensor& y) { return xp::get_item(y, key); }, values, Merge::add);
}

Tensor reduced_into(Args a, const Tensor& updates, std::string_view reduction, const Put& put) {
  Tensor x = with_an_axis(a.self());
  const auto [merge, neutral] = [&]() -> std::pair<Merge, double> {
    if (reduction.empty()) return {Merge::replace, 0};
    if (reduction == "sum" || reduction == "add" || reduction == "mean") return {Merge::add, 0};
    if (reduction == "prod" || reduction == "multiply") return {Merge::multiply, 1};
    require(reduction == "amax" || reduction == "amin", "there is no reduction {:?}", reduction);
    return reduction == "amax" ? std::pair(Merge::maximum, -infinity)
                               : std::pair(Merge::minimum, infinity);
  }();
  const auto like = [](const Tensor& y, double value) { return full(y.dtype(), y.shape(), value); };
  const bool includes_self = a.flag("include_self", true);
  if (!includes_self) x = put(x, like(updates, neutral), Merge::replace);
  x = put(x, updates, merge);
  if (reduction == "mean") {
    const Tensor counts =
        maximum(put(like(x, includes_self ? 1 : 0), like(updates, 1), Merge::add), 1);
    x = is_float(x.dtype()) ? x / counts : xp::floor_divide(x, counts);
  }
  return reshape(x, a.self().shape());
}

Tensor scatter_elements(Args a, std::string_view reduction) {
  const Tensor index = with_an_axis(a.tensor("index"));
  if (index.size() == 0) return a.self();
  const Tensor source = a.as(a.self().dtype(), "src");
  const Tensor updates =
      source.rank() == 0 ? broadcast_to(source, index.shape())
                         : ops::slice_box(source, Shape::filled(index.rank(), 0), index.shape());
  return reduced_into(a, updates, reduction, [&](const Tensor& x, const Tensor& y, Merge merge) {
    return ops::scatter_along_axis(x, index, y, a.axis(), merge);
  });
}

Tensor scatter_slices(Args a, std::string_view reduction) {
  const int axis = a.axis();
  const Tensor index = flattened(a.tensor("index"));
  Shape shape = with_an_axis(a.self()).shape();
  shape[axis] = index.size();
  const Tensor updates = broadcast_to(scaled(a, a.as(a.self().dtype(), "source"), "alpha"), shape);
  return reduced_into(a, updates, reduction, [&](const Tensor& x, const Tensor& y, Merge merge) {
    return swap_axes(scatter(swap_axes(x, 0, axis), index, swap_axes(y, 0, axis), merge), 0, axis);
  });
}

Tensor scatter_masked(Args a) {
  const Tensors alike = xp::broadcast_arrays(std::array{a.self(), a.tensor("mask")});
  const Tensor source = flattened(a.tensor("source"));
  if (source.size() == 0) return alike[0];
  const Tensor counts = cumulative_sum(cast(flattened(alike[1]), DType::i64), 0);
  return where(alike[1], reshape(take(source, maximum(counts - 1, 0), 0), alike[0].shape()),
               alike[0]);
}

/// Undoes the views between `stand_in` and `view` one by one. No tensor if there is more between.
Tensor undone(const Tensor& stand_in, const Tensor& base, const Tensor& view, const Tensor& value) {
  Tensors path{view};
  while (!same(path.back(), stand_in)) {
    if (!is<kind::Reshape, kind::Transpose, kind::Slice>(path.back())) return {};
    path.push_back(input_of(path.back()));
  }
  Tensors before(path.size(), base);
  for (size_t i = path.size() - 1; i-- > 0;) before[i] = with_inputs(path[i], {before[i + 1]});

  Tensor result = value;
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    if (const auto* transpose = as<kind::Transpose>(path[i])) {
      result = permute_dims(result, inverse_of(transpose->order));
    } else if (const auto* part = as<kind::Slice>(path[i])) {
      if (part->step != 1) return {};
      result = update(before[i + 1], result, part->axis, part->start);
    } else {
      result = reshape(result, path[i + 1].shape());
    }
  }
  return result;
}

}  // namespace

Tensor written_through(const Tensor& base, const std::function<Tensor(const Tensor&)>& view,
                       const Tensor& value) {
  const Tensor stand_in = placeholder(base.dtype(), base.shape());
  const Tensor seen = view(stand_in);
  if (seen.size() == 0) return base;
  const Tensor result = undone(stand_in, base, seen, broadcast_to(value, seen.shape()));
  return result ? result : put_where_read(base, view, value, Merge::replace);
}

Rows scatter_rows() {
  return {
      {"index_put _unsafe_index_put _index_put_impl", "self, indices, values, accumulate, unsafe",
       put_indexed},
      {"scatter", "self, dim, index, src, reduce",
       [](Args a) { return scatter_elements(a, a.text("reduce")); }},
      {"scatter_add", "self, dim, index, src", [](Args a) { return scatter_elements(a, "sum"); }},
      {"scatter_reduce", "self, dim, index, src, reduce, include_self",
       [](Args a) { return scatter_elements(a, a.text("reduce")); }},
      {"index_copy index_fill", "self, dim, index, source",
       [](Args a) { return scatter_slices(a, ""); }},
      {"index_add", "self, dim, index, source, alpha",
       [](Args a) { return scatter_slices(a, "sum"); }},
      {"index_reduce", "self, dim, index, source, reduce, include_self",
       [](Args a) { return scatter_slices(a, a.text("reduce")); }},
      {"masked_scatter", "self, mask, source", scatter_masked},
  };
}

}  // namespace tercel::pytorch
