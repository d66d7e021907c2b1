#include "runtime/row_proof.h"

#include <algorithm>
#include <unordered_set>

#include "core/fail.h"
#include "graph/labels.h"
#include "program/host_values.h"
#include "runtime/carried_axis.h"

namespace tercel {
namespace {

using Obstacle = std::optional<std::string>;

/// That the elements of `batch`, seen as [any, rows, stride], are for each row those that `row` has
/// when it is given that row. It says nothing of their shapes, so it holds through any reshape.
struct Claim {
  Tensor batch;
  Tensor row;
  int64_t stride;
};

int64_t elements_after(const Shape& shape, int axis) {
  return element_count(shape.range(axis + 1, shape.size()));
}

/// Whether a view leaves the elements in their order, if its result has that shape.
bool keeps_order(const Tensor& x, const Shape& shape, int64_t operand_size) {
  if (is<kind::Broadcast>(x)) return element_count(shape) == operand_size;
  const auto* transpose = as<kind::Transpose>(x);
  if (transpose == nullptr) return is<kind::Reshape>(x);
  Axes moved;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) moved.push_back(transpose->order[axis]);
  }
  return std::ranges::is_sorted(moved);
}

Tensor without_idle_views(Tensor x) {
  while (is_view(x) && keeps_order(x, x.shape(), input_of(x).size())) x = Tensor(input_of(x));
  return x;
}

bool same_operation(const Tensor& a, const Tensor& b) {
  const auto identity = [](const Tensor& x) {
    Fingerprinter fingerprinter;
    add_kind(fingerprinter, x.node().kind);
    return fingerprinter.add(x.dtype()).add(inputs_of(x).size()).finish();
  };
  return identity(a) == identity(b);
}

Obstacle mixing(const Tensor& x) {
  return fmt::format("its {} may carry values from one row to another", operation_name(x));
}

Obstacle difference() { return "what it computes may depend on the number of rows"; }

class Proof {
 public:
  Proof(const TracedModel& batch, const TracedModel& row, int64_t rows)
      : batch_(batch), row_(row), rows_(rows) {}

  Obstacle run() {
    for (size_t i = 0; i < row_.outputs.size(); ++i)
      claim(batch_.outputs[i], row_.outputs[i], row_.outputs[i].size());
    while (!open_.empty()) {
      const Claim next = std::move(open_.back());
      open_.pop_back();
      if (Obstacle obstacle = examine(next)) return obstacle;
    }
    return std::nullopt;
  }

 private:
  void claim(Tensor batch, const Tensor& row, int64_t stride) {
    while (is<kind::Reshape>(batch)) batch = Tensor(input_of(batch));
    Claim made{std::move(batch), without_idle_views(row), stride};
    const Fingerprint key = Fingerprinter()
                                .add(identity_of(made.batch))
                                .add(identity_of(made.row))
                                .add(stride)
                                .finish();
    if (made_.insert(key).second) open_.push_back(std::move(made));
  }

  Obstacle examine(const Claim& claim) {
    const auto& [batch, row, stride] = claim;
    if (batch.dtype() != row.dtype() || batch.size() != rows_ * row.size()) return difference();
    if (batch.size() == 0) return std::nullopt;
    if (is_constant(batch)) return repeats(batch, row, rows_, stride) ? Obstacle() : difference();
    if (is<kind::Input>(batch)) {
      if (stride != row.size()) return "it reads an input's rows out of their order";
      const auto found = std::ranges::find(batch_.inputs, identity_of(batch), identity_of);
      return same(row, row_.inputs.at(found - batch_.inputs.begin())) ? Obstacle() : difference();
    }
    return examine_operation(claim);
  }

  Obstacle examine_operation(const Claim& pair) {
    const auto& [batch, row, stride] = pair;
    // The rows have to lie within one axis, in which each may have several positions in a run.
    int axis = 0;
    while (elements_after(batch.shape(), axis) > stride) ++axis;
    const int64_t run = stride / elements_after(batch.shape(), axis);
    if (run * elements_after(batch.shape(), axis) != stride ||
        batch.shape()[axis] % (rows_ * run) != 0) {
      return mixing(batch);
    }
    const std::optional<std::vector<int>> axes = carried_axes(batch, axis);
    if (!axes) return mixing(batch);

    const Shape row_shape = one_row_of(batch, axis);
    const bool is_idle = is_view(batch) && axes->front() != read_whole &&
                         keeps_order(batch, row_shape, input_of(batch).size() / rows_);
    if (!is_idle && (!same_operation(batch, row) || row.shape() != row_shape)) return difference();
    for (size_t i = 0; const int own : *axes) {
      const Tensor& operand = input_of(batch, i);
      const Tensor& twin = is_idle ? row : input_of(row, i);
      ++i;
      if (own == read_whole) {
        if (!is_constant(operand)) return mixing(batch);
        if (operand.shape() != twin.shape() || !repeats(operand, twin, 1, twin.size()))
          return difference();
        continue;
      }
      if (operand.shape()[own] != batch.shape()[axis]) return mixing(batch);
      if (!is_idle && twin.shape() != one_row_of(operand, own)) return difference();
      claim(operand, twin, run * elements_after(operand.shape(), own));
    }
    return std::nullopt;
  }

  Shape one_row_of(const Tensor& x, int axis) const {
    Shape shape = x.shape();
    shape[axis] /= rows_;
    return shape;
  }

  /// Whether the constant `many` has each `stride` elements of `one` so many times in a row.
  bool repeats(const Tensor& many, const Tensor& one, int64_t times, int64_t stride) {
    if (same(many, one)) return times == 1;
    if (!is_constant(one) || one.dtype() != many.dtype()) return false;
    const Array many_values = constants_.find(many).value();
    const Array one_values = constants_.find(one).value();
    const int64_t bytes = stride * size_of(one.dtype());
    for (int64_t piece = 0; piece * bytes < many_values.byte_size(); ++piece) {
      if (!std::ranges::equal(many_values.bytes().subspan(piece * bytes, bytes),
                              one_values.bytes().subspan(piece / times * bytes, bytes))) {
        return false;
      }
    }
    return true;
  }

  const TracedModel& batch_;
  const TracedModel& row_;
  const int64_t rows_;
  std::vector<Claim> open_;
  std::unordered_set<Fingerprint> made_;
  HostValues constants_;
};

}  // namespace

Obstacle obstacle_between(const TracedModel& batch, const TracedModel& row, int64_t rows) {
  return Proof(batch, row, rows).run();
}

}  // namespace tercel
