// Matrix products, and the kinds that slide a window.

#include "core/shapes.h"
#include "graph/builder/windows.h"
#include "reference/arithmetic.h"
#include "reference/kernels.h"
#include "reference/wide.h"

namespace tercel::reference {
namespace {

/// Adds to `totals` the rows of `matrix`, each times its factor. The factors lie `step` apart.
template <class T>
void add_rows(std::span<T> totals, const T* matrix, int64_t rows, const T* factors, int64_t step) {
  for (int64_t row = 0; row < rows; ++row) {
    const T factor = factors[row * step];
    for (T& total : totals) total = arithmetic::add(total, arithmetic::multiply(factor, *matrix++));
  }
}

/// The strides, in matrices, that broadcast the leading axes of `x` to `batch`.
Strides batch_strides(const Array& x, const Shape& batch) {
  const Shape leading = x.shape().range(0, x.rank() - 2);
  return broadcast_strides(leading, row_major_strides(leading), batch.size());
}

/// For each place of the window, where in a channel of `x` its `tap`-th tap falls; -1 in padding.
std::vector<int64_t> tap_offsets(const Window& window, int64_t tap, const Array& x,
                                 const Array& out) {
  Shape shifts = Shape::filled(window.size(), 0);
  for (int i = window.size() - 1; i >= 0; --i) {
    shifts[i] = tap % window[i].size * window[i].dilation - window[i].pad_before;
    tap /= window[i].size;
  }
  std::vector<int64_t> offsets{0};
  for (int i = 0; i < window.size(); ++i) {
    const int64_t extent = x.shape()[i + 2];
    std::vector<int64_t> refined;
    for (const int64_t offset : offsets) {
      for (int64_t place = 0; place < out.shape()[i + 2]; ++place) {
        const int64_t position = place * window[i].stride + shifts[i];
        const bool inside = offset >= 0 && position >= 0 && position < extent;
        refined.push_back(inside ? offset * extent + position : -1);
      }
    }
    offsets = std::move(refined);
  }
  return offsets;
}

/// Calls `function(tap, seen)` for each tap of the window, where `seen` is [batch, channels,
/// places]: the element of `x` under that tap, or `padding`.
template <class T, class Function>
void for_each_tap(const Window& window, const Array& x, const Array& out, T padding,
                  const Function& function) {
  const std::vector<T> values = widened<T>(x);
  const int64_t channels = x.shape()[0] * x.shape()[1];
  const int64_t area = size_after(x, 1);
  const int64_t taps = tap_count(window);
  std::vector<T> seen(element_count({channels, size_after(out, 1)}));
  for (int64_t tap = 0; tap < taps; ++tap) {
    const std::vector<int64_t> offsets = tap_offsets(window, tap, x, out);
    T* next = seen.data();
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (const int64_t offset : offsets) {
        *next++ = offset < 0 ? padding : values[channel * area + offset];
      }
    }
    function(tap, seen);
  }
}

}  // namespace

void run(const kind::MatMul& /*kind*/, Operands in, const Array& out) {
  const Shape batch = out.shape().range(0, out.rank() - 2);
  const Strides a_strides = batch_strides(in[0], batch);
  const Strides b_strides = batch_strides(in[1], batch);
  const int64_t m = out.shape()[out.rank() - 2];
  const int64_t k = in[0].shape().back();
  const int64_t n = out.shape().back();
  visit_wide(out.dtype(), [&]<class T>() {
    const std::vector<T> a = widened<T>(in[0]);
    const std::vector<T> b = widened<T>(in[1]);
    std::vector<T> totals(out.size());
    for (int64_t row = 0; row < out.size() / n; ++row) {
      const T* factors = a.data() + (offset_of(row / m, batch, a_strides) * m + row % m) * k;
      const T* matrix = b.data() + offset_of(row / m, batch, b_strides) * k * n;
      add_rows(std::span(totals).subspan(row * n, n), matrix, k, factors, 1);
    }
    narrow_into(out, totals);
  });
}

void run(const kind::Conv& kind, Operands in, const Array& out) {
  const int64_t filters = out.shape()[1];
  const int64_t depth = in[1].shape()[1];
  const int64_t taps = tap_count(kind.window);
  const int64_t places = size_after(out, 1);
  visit_wide(out.dtype(), [&]<class T>() {
    const std::vector<T> weights = widened<T>(in[1]);
    std::vector<T> totals(out.size());
    for_each_tap(kind.window, in[0], out, T{0}, [&](int64_t tap, const std::vector<T>& seen) {
      for (int64_t plane = 0; plane < out.size() / places; ++plane) {
        const int64_t group = plane / (filters / kind.groups);  // counted through the whole batch
        add_rows(std::span(totals).subspan(plane * places, places),
                 seen.data() + group * depth * places, depth,
                 weights.data() + plane % filters * depth * taps + tap, taps);
      }
    });
    narrow_into(out, totals);
  });
}

void run(const kind::Pool& kind, Operands in, const Array& out) {
  const bool sums = kind.function == kind::Pool::Function::sum;
  visit_wide(out.dtype(), [&]<class T>() {
    const T start = sums ? T{0} : extreme<T>(out.dtype(), false);
    std::vector<T> totals(out.size(), start);
    for_each_tap(kind.window, in[0], out, start, [&](int64_t /*tap*/, const std::vector<T>& seen) {
      std::ranges::transform(totals, seen, totals.begin(), [&](T total, T value) {
        return sums ? arithmetic::add(total, value) : arithmetic::maximum(total, value);
      });
    });
    narrow_into(out, totals);
  });
}

}  // namespace tercel::reference
