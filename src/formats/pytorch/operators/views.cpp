#include "formats/pytorch/operators/common.h"
#include "ops/fourier.h"
#include "ops/slicing.h"
#include "ops/strided.h"

namespace tercel::pytorch {
namespace {

Tensor reshape_to(Args a) { return reshape(a.self(), a.shape("size")); }
Tensor reshape_like(Args a) { return reshape(a.self(), a.tensor("other").shape()); }

Tensor flatten(Args a) {
  return ops::merge_axes(with_an_axis(a.self()), a.axis("start_dim", 0), a.axis("end_dim", -1) + 1);
}

Tensor unflatten(Args a) {
  const Tensor x = with_an_axis(a.self());
  int axis = a.axis();
  Shape shape = x.shape();
  shape.erase(axis);
  const Tensor parts = reshape(iota(x.extent(axis)), a.shape("sizes"));
  for (const int64_t extent : parts.shape()) shape.insert(axis++, extent);
  return reshape(x, shape);
}

Tensor squeeze_ones(Args a) {
  const Tensor x = a.self();
  const Axes axes = a.has("dim") ? a.axes() : axis_range(0, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.extent(axis) != 1 || std::ranges::count(axes, axis) == 0) shape.push_back(x.extent(axis));
  }
  return reshape(x, shape);
}

Tensor expand(Args a) {
  const Tensor x = a.self();
  Shape shape = a.shape("size");
  for (int back = 1; back <= std::min(x.rank(), shape.size()); ++back) {
    if (int64_t& extent = shape[shape.size() - back]; extent == -1) extent = x.extent(-back);
  }
  return broadcast_to(x, shape);
}

Tensor transpose(Args a) {
  return a.self().rank() == 0 ? a.self() : swap_axes(a.self(), a.axis("dim0"), a.axis("dim1"));
}

Tensor reverse_axes(Args a) {
  Axes order = axis_range(0, a.self().rank());
  std::ranges::reverse(order);
  return permute_dims(a.self(), order);
}

Tensor move_axes(Args a) {
  if (a.self().rank() == 0) return a.self();
  return xp::moveaxis(a.self(), a.axes("source"), a.axes("destination"));
}

Tensor slice_of(Args a) {
  return ops::slice_range(a.self(), a.integer("dim", 0), a.optional_integer("start"),
                          a.optional_integer("end"), a.integer("step", 1));
}

// A position that differs from round to round of a loop must not be part of the plan.
Tensor select(Args a) {
  const Tensor x = a.self();
  if (!a.is_fixed("index")) return take(x, reshape(a.as(DType::i64, "index"), {}), a.axis());
  return ops::select(x, a.axis(), ops::resolve_position(a.integer("index"), x.extent(a.axis())));
}

Tensor narrow(Args a) {
  const int64_t start = a.integer("start");
  return slice(a.self(), a.axis(), start < 0 ? start + a.self().extent(a.axis()) : start,
               a.integer("length"));
}

Tensor diagonal(Args a) {
  return diagonal_of(xp::moveaxis(a.self(), {a.axis("dim1", 0), a.axis("dim2", 1)}, {-2, -1}),
                     a.integer("offset", 0));
}

Tensor sliding_windows(Args a) {
  const int axis = a.axis("dimension");
  const Tensor x = ops::move_axis(with_an_axis(a.self()), axis, -1);
  const Tensor frames = ops::frames_of(x, a.integer("size"), a.integer("step"));
  return a.self().rank() == 0 ? ops::select(frames, 0, 0) : ops::move_axis(frames, -2, axis);
}

Tensor with_strides(Args a) {
  return ops::strided(flattened(a.self()), a.shape("size"), a.shape("stride"),
                      a.integer("storage_offset", 0));
}

/// Between the `ends`, which need not be in order.
Tensors cut_at(const Tensor& x, int64_t axis, const Integers& ends) {
  Tensors parts;
  std::optional<int64_t> start;
  for (const int64_t end : ends)
    parts.push_back(ops::slice_range(x, axis, std::exchange(start, end), end));
  parts.push_back(ops::slice_range(x, axis, start, {}));
  return parts;
}

Tensors pieces_of(const Tensor& x, int64_t axis, int64_t length) {
  require(length > 0 || (length == 0 && x.extent(axis) == 0), "a piece cannot have the length {}",
          length);
  Integers ends;
  for (int64_t end = length; end < x.extent(axis); end += length) ends.push_back(end);
  return cut_at(x, axis, ends);
}

int64_t piece_count(Args a, std::string_view name) {
  const int64_t count = a.integer(name);
  require(count > 0 && count <= 1 << 20, "it cannot make {} pieces", count);
  return count;
}

Tensors split(Args a) { return pieces_of(a.self(), a.axis("dim", 0), a.integer("split_size")); }

Tensors split_by_lengths(Args a) {
  return ops::split(a.self(), a.axis("dim", 0), a.integers("split_sizes"));
}

Tensors chunk(Args a) {
  const int axis = a.axis("dim", 0);
  const int64_t count = piece_count(a, "chunks");
  if (a.self().extent(axis) == 0) return Tensors(count, a.self());
  return pieces_of(a.self(), axis, ceil_div(a.self().extent(axis), count));
}

Tensors split_at(Args a) {
  const int axis = a.axis("dim", 0);
  if (a.tensor("indices").rank() > 0) return cut_at(a.self(), axis, a.integers("indices"));
  const int64_t count = piece_count(a, "indices");
  const int64_t extent = a.self().extent(axis);
  Integers ends;
  for (int64_t i = 1; i < count; ++i)
    ends.push_back(i * (extent / count) + std::min(i, extent % count));
  return cut_at(a.self(), axis, ends);
}

Tensors unbind(Args a) { return ops::unstack(a.self(), a.axis("dim", 0)); }

template <Row::One view>
Tensor scatter_into(Args a) {
  const Tensor x = a.self();
  return written_through(
      x, [&](const Tensor& base) { return view(a.with_self(base)); }, a.as(x.dtype(), "src"));
}

}  // namespace

Tensor diagonal_of(const Tensor& matrices, int64_t offset) {
  offset = std::clamp(offset, -matrices.extent(-2), matrices.extent(-1));
  const Tensor x = ops::slice_range(matrices, offset < 0 ? -2 : -1, std::abs(offset), {});
  return slice(ops::merge_axes(x, x.rank() - 2, x.rank()), -1, 0,
               std::min(x.extent(-2), x.extent(-1)), x.extent(-1) + 1);
}

Rows view_rows() {
  using enum Gives;
  return {
      {"alias detach lift_fresh resolve_conj resolve_neg cpu cuda data pin_memory", "self",
       first_argument, dense_view},
      {"contiguous", "self, memory_format", first_argument, reshaped},
      {"view _unsafe_view", "self, size:list", reshape_to, dense_view},
      {"view", "self, dtype:int", [](Args a) { return bitcast(a.self(), a.dtype(DType::f32)); },
       view},
      {"view_as", "self, other", reshape_like, dense_view},
      {"reshape _reshape_alias", "self, size, stride", reshape_to, reshaped},
      {"reshape_as", "self, other", reshape_like, reshaped},
      {"flatten ravel", "self, start_dim, end_dim", flatten, reshaped},
      {"unflatten", "self, dim, sizes", unflatten, dense_view},
      {"squeeze", "self, dim", squeeze_ones, dense_view},
      {"unsqueeze", "self, dim", [](Args a) { return expand_dims(a.self(), a.integer("dim")); },
       dense_view},
      {"expand broadcast_to", "self, size, implicit", expand, view},
      {"expand_as", "self, other",
       [](Args a) { return broadcast_to(a.self(), a.tensor("other").shape()); }, view},
      {"permute", "self, dims", [](Args a) { return permute_dims(a.self(), a.axes("dims")); },
       view},
      {"transpose swapaxes swapdims", "self, dim0, dim1", transpose, view},
      {"t numpy_T matrix_H", "self", reverse_axes, view},
      {"mT mH adjoint", "self", [](Args a) { return matrix_transpose(a.self()); }, view},
      {"movedim moveaxis", "self, source, destination", move_axes, view},
      {"slice", "self, dim, start, end, step", slice_of, view},
      {"select", "self, dim, index", select, view},
      {"narrow", "self, dim, start, length", narrow, view},
      {"diagonal", "self, offset, dim1, dim2", diagonal, view},
      {"unfold", "self, dimension, size, step", sliding_windows, view},
      {"as_strided", "self, size, stride, storage_offset", with_strides, view},
      {"split split_with_sizes unsafe_split_with_sizes", "self, split_sizes:list, dim",
       split_by_lengths, views},
      {"split unsafe_split", "self, split_size, dim", split, views},
      {"chunk unsafe_chunk", "self, chunks, dim", chunk, views},
      {"tensor_split", "self, indices, dim", split_at, views},
      {"unbind", "self, dim", unbind, views},
      {"slice_scatter", "self, src, dim, start, end, step", scatter_into<slice_of>},
      {"select_scatter", "self, src, dim, index", scatter_into<select>},
      {"diagonal_scatter", "self, src, offset, dim1, dim2", scatter_into<diagonal>},
      {"as_strided_scatter", "self, src, size, stride, storage_offset", scatter_into<with_strides>},
  };
}

}  // namespace tercel::pytorch
