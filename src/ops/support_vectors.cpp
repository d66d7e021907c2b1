#include "ops/support_vectors.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/shapes.h"
#include "core/thread_pool.h"
#include "ops/axes.h"
#include "ops/kernel.h"

namespace tercel::ops {
namespace {

// As many sums as half of SSE's registers hold.
constexpr int64_t panel = 32;

/// `panels` is [count, features, panel].
void measure_row(std::span<const float> row, const float* panels, std::span<float> distances) {
  for (size_t first = 0; first < distances.size(); first += panel) {
    std::array<float, panel> sums{};
    for (const float feature : row) {
#pragma GCC unroll panel
      for (int64_t i = 0; i < panel; ++i) sums[i] += (feature - panels[i]) * (feature - panels[i]);
      panels += panel;
    }
    std::ranges::copy(sums, &distances[first]);
  }
}

void measure_distances(std::span<const Array> in, const Array& out, int threads) {
  constexpr int64_t least_terms_for_thread = 100'000;
  const int64_t rows = out.shape()[0];
  const int64_t count = out.shape()[1];
  const int64_t width = in[0].shape()[1];
  const int64_t tasks = std::clamp<int64_t>(out.size() * width / least_terms_for_thread, 1, rows);
  parallel_for(threads, tasks, [&](int64_t task, int) {
    for (int64_t row = rows * task / tasks; row < rows * (task + 1) / tasks; ++row) {
      measure_row(in[0].values<const float>().subspan(row * width, width),
                  in[1].values<const float>().data(),
                  out.values<float>().subspan(row * count, count));
    }
  });
}

template <class Visit>
void for_each_pair(int64_t classes, const Visit& visit) {
  for (int64_t first = 0; first < classes; ++first) {
    for (int64_t second = first + 1; second < classes; ++second) visit(first, second);
  }
}

void count_wins(std::span<const Array> in, const Array& out, int /*threads*/) {
  const int64_t classes = out.shape()[1];
  const float* margin = in[0].values<const float>().data();
  const std::span<float> wins = out.values<float>();
  std::ranges::fill(wins, 0);
  for (int64_t row = 0; row < out.size(); row += classes) {
    for_each_pair(classes, [&](int64_t i, int64_t j) { ++wins[row + (*margin++ > 0 ? i : j)]; });
  }
}

/// Minimizes p'Qp over the p that sum to 1, one coordinate at a time. It stops where LIBSVM does,
/// which is early enough to show in the third digit.
void minimize(std::span<const double> q, std::span<double> p, std::span<double> qp) {
  const size_t classes = p.size();
  std::ranges::fill(p, 1.0 / classes);
  for (int round = 0; round < 100; ++round) {
    for (size_t i = 0; i < classes; ++i) {
      qp[i] = std::inner_product(p.begin(), p.end(), &q[i * classes], 0.0);
    }
    double pqp = std::inner_product(p.begin(), p.end(), qp.begin(), 0.0);
    if (std::ranges::all_of(qp, [&](double x) { return std::abs(x - pqp) < 0.005 / classes; })) {
      return;
    }
    for (size_t i = 0; i < classes; ++i) {
      const double diagonal = q[i * classes + i];
      const double change = (pqp - qp[i]) / diagonal;
      const double shrink = 1 / (1 + change);
      p[i] += change;
      pqp = (pqp + change * (change * diagonal + 2 * qp[i])) * shrink * shrink;
      for (size_t j = 0; j < classes; ++j) {
        qp[j] = (qp[j] + change * q[i * classes + j]) * shrink;
        p[j] *= shrink;
      }
    }
  }
}

/// The second method of Wu, Lin and Weng's "Probability estimates for multi-class classification by
/// pairwise coupling".
void couple(std::span<const Array> in, const Array& out, int /*threads*/) {
  const int64_t classes = out.shape()[1];
  const float* pairwise = in[0].values<const float>().data();
  std::vector<double> q(classes * classes);
  std::vector<double> p(classes);
  std::vector<double> qp(classes);
  for (int64_t row = 0; row < out.size(); row += classes) {
    std::ranges::fill(q, 0);
    for_each_pair(classes, [&](int64_t i, int64_t j) {
      const double first = std::clamp<double>(*pairwise++, 1e-7, 1 - 1e-7);
      q[i * classes + i] += (1 - first) * (1 - first);
      q[j * classes + j] += first * first;
      q[i * classes + j] = q[j * classes + i] = first * (first - 1);
    });
    minimize(q, p, qp);
    std::ranges::copy(p, &out.values<float>()[row]);
  }
}

Tensor from_pairs(const Kernel& kernel, const Tensor& pairs, int64_t classes) {
  require(pairs.rank() == 2 && 2 * pairs.extent(1) == element_count({classes, classes - 1}),
          "{} does not have a column for each pair of {} classes", pairs.shape(), classes);
  return apply_kernel(kernel, {pairs}, DType::f32, {pairs.extent(0), classes});
}

}  // namespace

Tensor squared_distances(const Tensor& x, const Tensor& columns) {
  static const Kernel kernel = row_kernel("squared_distances", measure_distances);
  require(x.extent(1) == columns.extent(0), "it takes {} features, not {}", columns.extent(0),
          x.shape());
  const int64_t count = columns.extent(1);
  const int64_t padded = round_up(count, panel);
  const Tensor panels =
      swap_axes(split_axis(pad_axis(columns, 1, 0, padded - count, 0), 1, padded / panel), 0, 1);
  return slice(apply_kernel(kernel, {x, panels}, DType::f32, {x.extent(0), padded}), 1, 0, count);
}

Tensor pairwise_wins(const Tensor& margins, int64_t classes) {
  static const Kernel kernel = row_kernel("pairwise_wins", count_wins);
  return from_pairs(kernel, margins, classes);
}

Tensor coupled_probabilities(const Tensor& pairwise, int64_t classes) {
  static const Kernel kernel = row_kernel("couple_probabilities", couple);
  return from_pairs(kernel, pairwise, classes);
}

}  // namespace tercel::ops
