#include "ops/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/thread_pool.h"
#include "ops/axes.h"
#include "ops/kernel.h"

namespace tercel::ops {
namespace {

void copy_into_cache(std::span<const Array> operands, const Array& cache, int threads) {
  const Array& past = operands[0];
  const Array& fresh = operands[1];
  const int64_t heads = cache.shape()[1];
  const int64_t row_bytes = cache.shape()[3] * size_of(cache.dtype());
  const int64_t room = std::min(past.shape()[2], cache.shape()[2] - fresh.shape()[2]);
  parallel_for(threads, cache.shape()[0] * heads, [&](int64_t head, int) {
    const auto part_of = [&](const Array& array) {
      const int64_t bytes = array.shape()[2] * row_bytes;
      return array.bytes().subspan(head * bytes, bytes);
    };
    const int64_t start = operands[2].values<const int64_t>()[head / heads];
    require(start >= 0 && start <= room, "a sequence cannot go on from position {} of a past of {}",
            start, room);
    const std::span<std::byte> whole = part_of(cache);
    const auto after_past = std::copy_n(part_of(past).begin(), start * row_bytes, whole.begin());
    std::fill(std::ranges::copy(part_of(fresh), after_past).out, whole.end(), std::byte{0});
  });
}

}  // namespace

Tensor split_heads(const Tensor& x, int64_t heads) {
  require(x.rank() == 3, "expected [batch, positions, features], not {}", x.shape());
  return swap_axes(split_axis(x, 2, heads), 1, 2);
}

Tensor merge_heads(const Tensor& x) { return merge_axes(swap_axes(x, 1, 2), 2, 4); }

Tensor after_past(const Tensor& past, const Tensor& x) {
  return past ? concat(std::array{past, x}, 2) : x;
}

// A kernel, since tensor code would go over the whole cache twice for each token.
Tensor write_cache(const Tensor& past, const Tensor& x, const Tensor& starts, int64_t length) {
  static const Kernel kernel = unique_kernel("write_cache", copy_into_cache);
  Shape shape = x.shape();
  shape[2] = past.extent(2);
  require(past.shape() == shape && past.dtype() == x.dtype(),
          "a past of {} {} does not go with {} {}", past.dtype(), past.shape(), x.dtype(),
          x.shape());
  shape[2] = length;
  return apply_kernel(kernel, {past, x, broadcast_to(starts, {x.extent(0)})}, x.dtype(), shape);
}

Tensor rotate(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved) {
  const int64_t width = 2 * cosines.extent(-1);
  require(width > 0 && width <= x.extent(3) && cosines.shape() == sines.shape(),
          "tables of {} and {} cannot turn heads of {}", cosines.shape(), sines.shape(), x.shape());
  const Tensor cosine = expand_dims(cosines, -3);
  const Tensor sine = expand_dims(sines, -3);
  const int pair_axis = interleaved ? 4 : 3;
  const Tensor pairs = split_axis(slice(x, 3, 0, width), 3, interleaved ? width / 2 : 2);
  const Tensor real = select(pairs, pair_axis, 0);
  const Tensor imaginary = select(pairs, pair_axis, 1);
  const std::array turned{cosine * real - sine * imaginary, sine * real + cosine * imaginary};
  require(turned[0].shape() == real.shape(), "tables of {} do not fit the positions of {}",
          cosines.shape(), x.shape());
  const std::array parts{merge_axes(stack(turned, pair_axis), 3, 5),
                         slice(x, 3, width, x.extent(3) - width)};
  return concat(parts, 3);
}

Tensor is_not_later(int64_t queries, int64_t keys, const Operand& start) {
  return less_equal(iota(keys), expand_dims(iota(queries), -1) + start);
}

Tensor soft_cap(const Tensor& scores, double cap) {
  return cap != 0 ? tanh(scores / cap) * cap : scores;
}

Heads::Heads(Tensor query, Tensor key, Tensor value, std::optional<double> scale)
    : query_(std::move(query)),
      key_(std::move(key)),
      value_(std::move(value)),
      scale_(scale.value_or(1 / std::sqrt(query_.extent(3)))) {
  require(key_.rank() == 4 && value_.rank() == 4 && key_.extent(0) == query_.extent(0) &&
              key_.shape().range(0, 3) == value_.shape().range(0, 3),
          "queries of {} do not fit keys of {} and values of {}", query_.shape(), key_.shape(),
          value_.shape());
  require(key_.extent(1) > 0 && query_.extent(1) % key_.extent(1) == 0,
          "{} query heads cannot share {} key heads", query_.extent(1), key_.extent(1));
}

Shape Heads::score_shape() const {
  return {query_.extent(0), query_.extent(1), query_.extent(2), key_.extent(2)};
}

Tensor Heads::attend(const Tensor& bias) const {
  const int64_t sharing = query_.extent(1) / key_.extent(1);
  return attention(query_, repeat(key_, 1, sharing), repeat(value_, 1, sharing), scale_, bias);
}

Tensor Heads::scores() const { return grouped_product(query_ * scale_, matrix_transpose(key_)); }
Tensor Heads::mix(const Tensor& weights) const { return grouped_product(weights, value_); }

// The query heads of a group are more rows of one product.
Tensor Heads::grouped_product(const Tensor& by_query_head, const Tensor& by_key_head) const {
  Shape shape = query_.shape();
  shape.back() = by_key_head.extent(3);
  return reshape(
      matmul(merge_axes(split_axis(by_query_head, 1, key_.extent(1)), 2, 4), by_key_head), shape);
}

}  // namespace tercel::ops
