#include "formats/pytorch/operators/common.h"
#include "ops/blocks.h"
#include "ops/padding.h"

namespace tercel::pytorch {
namespace {

Tensors listed(Args a) {
  const Sequence list = a.sequence("tensors");
  require(list.size() > 0, "it takes at least one tensor");
  return {list.items().begin(), list.items().end()};
}

// An empty list may stand among tensors of any shape, but has a say in the type.
Tensor concatenate(Args a) {
  Tensors parts = listed(a);
  DType dtype = parts[0].dtype();
  for (const Tensor& part : parts) dtype = xp::result_type(dtype, part.dtype());
  std::erase_if(parts, [](const Tensor& part) { return part.shape() == Shape{0}; });
  return parts.empty() ? full(dtype, {0}, 0) : cast(xp::concat(parts, a.integer("dim", 0)), dtype);
}

/// With new axes where NumPy's `atleast_2d` and its like put them.
Tensor with_rank(Tensor x, int rank) {
  while (x.rank() < rank) x = expand_dims(x, x.rank() == 2 ? -1 : 0);
  return x;
}

Tensor stack_with_rank(Tensors parts, int rank, int64_t axis) {
  for (Tensor& part : parts) part = with_rank(part, rank);
  return xp::concat(parts, std::min<int64_t>(axis, parts[0].rank() - 1));
}

Tensor stack_columns(Args a) {
  Tensors parts = listed(a);
  for (Tensor& part : parts) part = part.rank() < 2 ? reshape(part, {part.size(), 1}) : part;
  return xp::concat(parts, 1);
}

Tensor roll(Args a) {
  if (a.axes("dims").empty()) return xp::roll(a.self(), a.shape("shifts"));
  return xp::roll(a.self(), a.shape("shifts"), a.axes("dims"));
}

Tensor flip(Args a) { return a.self().rank() == 0 ? a.self() : xp::flip(a.self(), a.axes("dims")); }

Tensor rotate(Args a) {
  const Axes axes = a.has("dims") ? a.axes("dims") : Axes{0, 1};
  require(axes.size() == 2, "it turns in a plane, not in the axes {}", axes);
  Tensor x = a.self();
  for (int64_t turns = a.integer("k", 1) & 3; turns > 0; --turns)
    x = swap_axes(ops::flip(x, axes[1]), axes[0], axes[1]);
  return x;
}

Tensor sources_of_repeats(Args a) {
  const Tensor counts = flattened(a.tensor("repeats"));
  Integers sources;
  for (int64_t i = 0; const int64_t count : a.call().compute(counts).to_integers())
    sources.resize(element_count({std::ssize(sources) + element_count({count})}), i++);
  return a.call().result(Array::of<int64_t>({std::ssize(sources)}, sources));
}

Tensor repeat_each(Args a) {
  const Tensor x = a.has("dim") ? a.self() : flattened(a.self());
  const int64_t axis = a.integer("dim", 0);
  const int64_t counts = a.tensor("repeats").size();
  if (counts == 1) return ops::repeat(x, axis, element_count({a.integer("repeats")}));
  require(counts == x.extent(axis), "{} repeats do not fit axis {} of {}", counts, axis, x.shape());
  return take(x, sources_of_repeats(a), axis);
}

Tensor pad_in_mode(Args a, std::string_view mode) {
  const Tensor x = a.self();
  const Integers amounts = a.integers("pad");
  require(amounts.size() % 2 == 0 && std::ssize(amounts) <= 2 * x.rank(),
          "{} amounts of padding do not fit {}", amounts.size(), x.shape());
  Shape before = Shape::filled(x.rank(), 0);
  Shape after = before;
  for (int i = 0; 2 * i < std::ssize(amounts); ++i) {
    before[x.rank() - 1 - i] = amounts[2 * i];
    after[x.rank() - 1 - i] = amounts[2 * i + 1];
  }
  if (mode == "constant") {
    return pad(x, before, after,
               a.has("value") ? a.as(x.dtype(), "value") : ops::zero_of(x.dtype()));
  }
  if (mode == "circular") return ops::extend(x, before, after, ops::Extension::wrap);
  require(mode == "reflect" || mode == "replicate", "there is no padding mode {:?}", mode);
  // These two crop last.
  Shape cut_before = before;
  Shape cut_after = after;
  for (int axis = 0; axis < x.rank(); ++axis) {
    cut_before[axis] -= before[axis] = std::max<int64_t>(before[axis], 0);
    cut_after[axis] -= after[axis] = std::max<int64_t>(after[axis], 0);
  }
  const auto extension = mode == "reflect" ? ops::Extension::reflect : ops::Extension::edge;
  return ops::extend(ops::extend(x, before, after, extension), cut_before, cut_after, extension);
}

Tensors pad_complex(Args a) {
  if (a.real("value", 0) != 0)
    fail(ErrorCode::unsupported, "it pads complex numbers only with zeros");
  const auto [real, imaginary] = a.complex("self");
  return {pad_in_mode(a.with_self(real), "constant"),
          pad_in_mode(a.with_self(imaginary), "constant")};
}

template <Tensor (*move)(const Tensor&, int64_t, ops::BlockOrder)>
Tensor shuffle_pixels(Args a) {
  const Tensor x = a.self();
  const Tensor y = move(ops::merge_axes(x, 0, x.rank() - 3), a.integer("factor"),
                        ops::BlockOrder::channels_first);
  Shape shape = x.shape();
  std::ranges::copy(y.shape().range(1, 4), shape.end() - 3);
  return reshape(y, shape);
}

Tensor shuffle_channels(Args a) {
  return reshape(swap_axes(ops::split_axis(a.self(), 1, a.integer("groups")), 1, 2),
                 a.self().shape());
}

Tensor embed_diagonal(Args a) {
  const int64_t offset = std::max(a.integer("offset", 0), -INT64_MAX);
  const Tensor x = a.self();
  const int64_t above = element_count({std::max<int64_t>(offset, 0)});
  const Tensor row = ops::pad_axis(x, -1, above, above - offset, 0);
  const Tensor places = iota(row.extent(-1));
  const Tensor matrices =
      where(equal(places - expand_dims(places, 1), offset), expand_dims(row, -2), 0);
  const int rank = matrices.rank();
  return xp::moveaxis(
      matrices, {-2, -1},
      {resolve_axis(a.integer("dim1", -2), rank), resolve_axis(a.integer("dim2", -1), rank)});
}

Tensor diagonal_either_way(Args a) {
  const Tensor x = a.self();
  if (x.rank() == 1) return embed_diagonal(a);
  return diagonal_of(x, a.integer("offset", 0));
}

Tensors grid(Args a) {
  Tensors lines = listed(a);
  std::ranges::transform(lines, lines.begin(), with_an_axis);
  return xp::meshgrid(lines, a.text("indexing", "ij") == "xy");
}

Tensor all_tuples(Args a) {
  const Tensors lines = grid(a);
  if (lines.size() == 1) return lines[0];
  return ops::merge_axes(ops::stack(lines, -1), 0, static_cast<int>(lines.size()));
}

Tensor fill_diagonal(Args a) {
  const Tensor x = a.self();
  if (x.rank() != 2 || a.flag("wrap"))
    fail(ErrorCode::unsupported, "it fills only one diagonal of a matrix");
  return where(equal(ops::positions(x, 0), ops::positions(x, 1)), a.as(x.dtype(), "fill_value"), x);
}

Tensor difference(Args a) {
  if (a.integer("n", 1) == 0) return a.self();
  return xp::diff(a.self(), a.integer("dim", -1), a.integer("n", 1), a.optional("prepend"),
                  a.optional("append"));
}

}  // namespace

Rows rearrangement_rows() {
  return {
      {"cat concat concatenate", "tensors, dim", concatenate},
      {"stack", "tensors, dim", [](Args a) { return xp::stack(listed(a), a.integer("dim", 0)); }},
      {"hstack", "tensors", [](Args a) { return stack_with_rank(listed(a), 1, 1); }},
      {"vstack row_stack", "tensors", [](Args a) { return stack_with_rank(listed(a), 2, 0); }},
      {"dstack", "tensors", [](Args a) { return stack_with_rank(listed(a), 3, 2); }},
      {"column_stack", "tensors", stack_columns},
      {"atleast_1d", "self:Tensor", [](Args a) { return with_rank(a.self(), 1); },
       Gives::dense_view},
      {"atleast_2d", "self:Tensor", [](Args a) { return with_rank(a.self(), 2); },
       Gives::dense_view},
      {"atleast_3d", "self:Tensor", [](Args a) { return with_rank(a.self(), 3); },
       Gives::dense_view},
      {"broadcast_tensors", "tensors", [](Args a) { return xp::broadcast_arrays(listed(a)); },
       Gives::tensors},
      {"meshgrid", "tensors, indexing", grid, Gives::tensors},
      {"repeat tile", "self, repeats",
       [](Args a) { return xp::tile(a.self(), a.shape("repeats")); }},
      {"repeat_interleave", "repeats", sources_of_repeats},
      {"repeat_interleave", "self, repeats, dim", repeat_each},
      {"roll", "self, shifts, dims", roll},
      {"flip", "self, dims", flip},
      {"fliplr", "self", [](Args a) { return ops::flip(a.self(), 1); }},
      {"flipud", "self", [](Args a) { return ops::flip(a.self(), 0); }},
      {"rot90", "self, k, dims", rotate},
      {"pad", "self, pad, mode, value",
       [](Args a) { return pad_in_mode(a, a.text("mode", "constant")); }},
      {"constant_pad_nd", "self, pad, value", [](Args a) { return pad_in_mode(a, "constant"); }},
      {"reflection_pad1d reflection_pad2d reflection_pad3d", "self, pad",
       [](Args a) { return pad_in_mode(a, "reflect"); }},
      {"replication_pad1d replication_pad2d replication_pad3d", "self, pad",
       [](Args a) { return pad_in_mode(a, "replicate"); }},
      {"constant_pad_nd", "self:complex, pad, value", pad_complex, Gives::complex},
      {"_pad_circular", "self, pad", [](Args a) { return pad_in_mode(a, "circular"); }},
      {"pixel_shuffle", "self, factor", shuffle_pixels<ops::depth_to_space>},
      {"pixel_unshuffle", "self, factor", shuffle_pixels<ops::space_to_depth>},
      {"channel_shuffle native_channel_shuffle", "self, groups", shuffle_channels},
      {"tril", "self, diagonal",
       [](Args a) { return xp::tril(a.self(), a.integer("diagonal", 0)); }},
      {"triu", "self, diagonal",
       [](Args a) { return xp::triu(a.self(), a.integer("diagonal", 0)); }},
      {"diag", "self, offset", diagonal_either_way},
      {"diag_embed", "self, offset, dim1, dim2", embed_diagonal},
      {"fill_diagonal", "self, fill_value, wrap", fill_diagonal},
      {"cartesian_prod", "tensors", all_tuples},
      {"diff", "self, n, dim, prepend, append", difference},
  };
}

}  // namespace tercel::pytorch
