// The kinds that combine or compare the elements along some axes.

#include <numeric>

#include "core/shapes.h"
#include "reference/arithmetic.h"
#include "reference/kernels.h"
#include "reference/wide.h"

namespace tercel::reference {
namespace {

using arithmetic::merged;

/// The value that a reduction starts from.
template <class T>
T neutral(Merge merge, DType dtype) {
  if (merge == Merge::maximum || merge == Merge::minimum)
    return extreme<T>(dtype, merge == Merge::minimum);
  return merge == Merge::multiply ? 1 : 0;
}

/// The order of numbers, with NaN after all of them.
template <class T>
bool sorts_before(T a, T b) {
  return a < b || (arithmetic::is_nan(b) && !arithmetic::is_nan(a));
}

}  // namespace

Merge merge_of(ReduceFunction function) {
  switch (function) {
    case ReduceFunction::prod: return Merge::multiply;
    case ReduceFunction::max: return Merge::maximum;
    case ReduceFunction::min: return Merge::minimum;
    default: return Merge::add;
  }
}

void run(const kind::Scatter& kind, Operands in, const Array& out) {
  if (kind.merge == Merge::replace) {
    run(kind::Reshape{}, in, out);
    const int64_t row_bytes = size_after(out, 0) * size_of(out.dtype());
    for (int64_t row = 0; const int64_t index : in[1].values<const int64_t>()) {
      std::copy_n(in[2].data() + row++ * row_bytes, row_bytes,
                  out.data() + resolve_index(index, out.shape()[0]) * row_bytes);
    }
    return;
  }
  visit_wide(out.dtype(), [&]<class T>() {
    std::vector<T> values = widened<T>(in[0]);
    const std::vector<T> updates = widened<T>(in[2]);
    const int64_t width = size_after(out, 0);
    const T* update = updates.data();
    for (const int64_t index : in[1].values<const int64_t>()) {
      for (T& value :
           std::span(values).subspan(resolve_index(index, out.shape()[0]) * width, width)) {
        value = merged(kind.merge, value, *update++);
      }
    }
    narrow_into(out, values);
  });
}

void run(const kind::ArgSort& kind, Operands in, const Array& out) {
  const int64_t extent = in[0].shape()[kind.axis];
  const int64_t count = out.shape()[kind.axis];
  const int64_t step = size_after(out, kind.axis);
  visit_wide(in[0].dtype(), [&]<class T>() {
    const std::vector<T> values = widened<T>(in[0]);
    std::vector<int64_t> order(extent);
    for (int64_t line = 0; line < out.size() / count; ++line) {
      const T* first = values.data() + line / step * extent * step + line % step;
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + count, [&](int64_t a, int64_t b) {
        if (sorts_before(first[a * step], first[b * step])) return !kind.descending;
        if (sorts_before(first[b * step], first[a * step])) return kind.descending;
        return a < b;
      });
      int64_t* positions = out.values<int64_t>().data() + line / step * count * step + line % step;
      for (int64_t i = 0; i < count; ++i) positions[i * step] = order[i];
    }
  });
}

void run(const kind::Cumulative& kind, Operands in, const Array& out) {
  const int64_t step = size_after(out, kind.axis);
  const int64_t block = step * out.shape()[kind.axis];
  visit_wide(out.dtype(), [&]<class T>() {
    std::vector<T> values = widened<T>(in[0]);
    for (int64_t i = 0; i < out.size(); ++i) {
      if (i % block >= step) values[i] = merged(kind.merge, values[i - step], values[i]);
    }
    narrow_into(out, values);
  });
}

void run(const kind::Reduce& kind, Operands in, const Array& out) {
  const Strides strides =
      broadcast_strides(out.shape(), row_major_strides(out.shape()), out.rank());
  visit_wide(out.dtype(), [&]<class T>() {
    const Merge merge = merge_of(kind.function);
    const std::vector<T> values = widened<T>(in[0]);
    std::vector<T> totals(out.size(), neutral<T>(merge, out.dtype()));
    for (int64_t i = 0; i < in[0].size(); ++i) {
      T& total = totals[offset_of(i, in[0].shape(), strides)];
      total = merged(merge, total, values[i]);
    }
    if (kind.function == ReduceFunction::mean) {
      const int64_t count = in[0].size() / out.size();
      for (T& total : totals) total = arithmetic::divide(total, static_cast<T>(count));
    }
    narrow_into(out, totals);
  });
}

}  // namespace tercel::reference
