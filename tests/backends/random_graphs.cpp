#include "backends/random_graphs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <numbers>

#include "backends/near_misses.h"
#include "core/shapes.h"
#include "graph/labels.h"
#include "reference/reference.h"

namespace tercel::testing {
namespace {

/// Grows a graph by steps that keep its values moderate, so that rounding stays small.
class Grower {
 public:
  explicit Grower(unsigned seed) : s_(seed) {}

  Graph grow() {
    const Tensor first =
        s_.chance(2) ? pattern_or_near_miss(s_, values_) : s_.fresh(random_shape(s_.between(1, 4)));
    values_.push_back(first);
    for (int64_t steps = s_.between(0, 14); steps > 0; --steps) {
      const Tensor next = step(s_.chance(3) ? any_value() : values_.back());
      if (next.size() < 20'000 && next.rank() <= 5)
        values_.push_back(next.rank() == 0 ? reshape(next, {1}) : next);
    }
    Tensors outputs{values_.back()};
    while (s_.chance(2)) outputs.push_back(any_value());
    return Graph(outputs);
  }

 private:
  Tensor any_value() { return values_[s_.between(0, std::ssize(values_) - 1)]; }
  int any_axis(const Tensor& x) { return static_cast<int>(s_.between(0, x.rank() - 1)); }

  Shape random_shape(int64_t rank) {
    Shape shape;
    while (shape.size() < rank) shape.push_back(s_.extent());
    return shape;
  }

  /// Something that broadcasts to `x`: often a value that the graph has already.
  Tensor partner(const Tensor& x) {
    if (const Tensor old = any_value(); s_.chance(2) && broadcasts_to(old.shape(), x.shape()))
      return old;
    Shape shape = x.shape().range(s_.chance(2) ? 0 : any_axis(x), x.rank());
    const int kept = s_.chance(2) ? static_cast<int>(s_.between(0, shape.size())) : -1;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (kept >= 0 ? axis != kept : s_.chance(5)) shape[axis] = 1;
    }
    return s_.fresh(shape);
  }

  Tensor step(const Tensor& x) {
    switch (s_.between(0, 9)) {
      case 0: return function(x);
      case 1:
      case 2:
      case 3: return arithmetic(x);
      case 4:
      case 5: return view(x);
      case 6: return rearrangement(x);
      case 7: return reduction(x);
      default: return layer(x);
    }
  }

  Tensor function(const Tensor& x) {
    switch (s_.between(0, 7)) {
      case 0: return relu(x);
      case 1: return tanh(x);
      case 2: return x * sigmoid(s_.chance(3) ? x * 1.5 : x);
      case 3:
        return x * (erf(x / (s_.chance(3) ? 1.5 : std::numbers::sqrt2)) + 1) *
               (s_.chance(3) ? 0.4 : 0.5);
      case 4: return minimum(maximum(x, -0.5), s_.chance(3) ? -0.75 : 0.5);
      case 5: return x * clip(x + 3, 0, s_.chance(3) ? 5 : 6) / 6;
      case 6: return atan(x);
      default: return pow(sin(x), static_cast<double>(s_.between(1, 3)));
    }
  }

  Tensor arithmetic(const Tensor& x) {
    const Tensor y = partner(x);
    switch (s_.between(0, 6)) {
      case 0: return y * x;
      case 1: return s_.chance(2) ? x - y : y - x;
      case 2: return x / (abs(y) + 1);
      case 3: return maximum(x, y);
      case 4: return where(less(s_.fresh(y.shape()), 0), x, y);
      default: return s_.chance(2) ? x + y : y + x;
    }
  }

  Tensor view(const Tensor& x) {
    const int axis = any_axis(x);
    const int64_t extent = x.extent(axis);
    Shape shape = x.shape();
    switch (s_.between(0, 4)) {
      case 0: return swap_axes(x, axis, any_axis(x));
      case 1:
        return s_.chance(2) ? slice(x, axis, extent - 1, extent, -1)
                            : slice(x, axis, 1, extent / 2, 2);
      case 2:
        shape.insert(axis, s_.between(1, 3));
        return broadcast_to(expand_dims(x, axis), shape);
      case 3:
        shape[axis] = extent % 2 == 0 ? extent / 2 : extent;
        shape.insert(axis + static_cast<int>(s_.between(0, 1)), extent % 2 == 0 ? 2 : 1);
        return reshape(x, shape);
      default:
        if (axis == 0) return x;
        shape[axis - 1] *= extent;
        shape.erase(axis);
        return reshape(x, shape);
    }
  }

  Tensor rearrangement(const Tensor& x) {
    const int axis = any_axis(x);
    if (s_.chance(3) && x.extent(axis) > 0) {
      const Tensor indices = s_.indices(random_shape(s_.between(0, 1)), x.extent(axis));
      return take(x, s_.chance(2) ? indices : constant(reference::evaluate(indices)), axis);
    }
    if (s_.chance(2)) {
      const Tensor other = broadcast_to(partner(x), x.shape());
      return concat(s_.chance(2) ? Tensors{x, other} : Tensors{other, x, x}, axis);
    }
    Shape before = Shape::filled(x.rank(), 0);
    Shape after = before;
    before[axis] = s_.between(x.extent(axis) > 0 ? -1 : 0, 2);
    after[any_axis(x)] = s_.between(0, 2);
    return pad(x, before, after, s_.chance(3) ? 0.5 : 0);
  }

  Tensor reduction(const Tensor& x) {
    const Axes axes{any_axis(x), any_axis(x)};
    switch (s_.between(0, 4)) {
      case 0: return mean(x, axes, s_.chance(2));
      case 1: return max(x, axes, s_.chance(2));
      case 2: return softmax(x, axes[0]);
      case 3: {
        const Tensor powers = exp(x - max(x, {axes[0]}, true));
        return powers / sum(powers, {s_.chance(4) ? axes[1] : axes[0]}, true);
      }
      default: {
        const Tensor d = s_.chance(3) ? x : x - mean(x, s_.chance(4) ? Axes{axes[0]} : axes, true);
        return d / sqrt(mean(d * d, axes, true) + 0.1);
      }
    }
  }

  Tensor layer(const Tensor& x) {
    if (x.rank() < 3 || s_.chance(2) || x.size() == 0) {
      Tensor product = matmul(x, s_.fresh({x.extent(-1), s_.extent()}));
      if (product.rank() < 2 || !s_.chance(3)) return product;
      const Tensor scores = product / 4 + partner(product);
      return matmul(softmax(scores, s_.chance(5) ? -2 : -1), s_.fresh({product.extent(-1), 5}));
    }
    Window window;
    const int64_t groups = s_.chance(3) ? x.extent(1) : 1;
    Shape weights{groups == 1 ? s_.between(1, 19) : groups, x.extent(1) / groups};
    const bool is_pointwise = s_.chance(3);
    while (window.size() < x.rank() - 2) {
      const WindowAxis axis{s_.between(1, 3), s_.between(1, 2), 1, s_.between(0, 2), 2};
      window.push_back(is_pointwise ? WindowAxis() : axis);
      weights.push_back(window.back().size);
    }
    if (s_.chance(5)) return s_.chance(2) ? sum_pool(x, window) : relu(max_pool(x, window));
    return conv(x, s_.weight(weights), window, groups);
  }

  Dice s_;
  Tensors values_;
};

std::string listing(const Graph& graph) {
  std::string text;
  for (const Tensor& x : graph.nodes()) {
    text += std::to_string(graph.index_of(x)) + " " + type_label(x) + " = " +
            std::string(operation_name(x));
    for (const Tensor& input : inputs_of(x)) text += " " + std::to_string(graph.index_of(input));
    text += "\n";
  }
  return text;
}

}  // namespace

Graph random_graph(unsigned seed) { return Grower(seed).grow(); }

unsigned random_graph_count(unsigned quick_count) {
  const char* asked = std::getenv("TERCEL_RANDOM_GRAPHS");
  return asked != nullptr ? std::stoi(asked) : quick_count;
}

std::string check_random_graph(const Backend& backend, unsigned seed) {
  const Graph graph = random_graph(seed);
  const std::vector<Array> expected = reference::evaluate(graph, values_of_inputs(graph));
  const std::vector<Array> actual = run_plan(*backend.compile(graph), graph);
  for (size_t i = 0; i < expected.size(); ++i) {
    // The inputs are of the order of 1, and so is the rounding of a result that cancels.
    const std::string found = difference(actual[i], expected[i], 1e-4, 1);
    if (found.empty()) continue;
    return fmt::format("{}: seed {}, node {} of\n{}", found, seed,
                       graph.index_of(graph.outputs()[i]), listing(graph));
  }
  return {};
}

}  // namespace tercel::testing
