#pragma once

// One list of cases holds every backend to the reference evaluator.

#include <functional>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "tercel/functions.h"

namespace tercel::testing {

/// Seeded operands.
class Source {
 public:
  explicit Source(unsigned seed = 1) : random_(seed) {}

  /// Floats in [-1, 1], or integers in [0, 100).
  Array array(const Shape& shape, DType dtype = DType::f32);

  Tensor input(const Shape& shape, DType dtype = DType::f32) { return data(array(shape, dtype)); }
  Tensor weight(const Shape& shape) { return constant(array(shape)); }
  /// An input that lies with its channels innermost, as the output of a convolution does.
  Tensor image(const Shape& shape);
  /// An input with a NaN and both infinities somewhere in it.
  Tensor poisoned(const Shape& shape);
  Tensor indices(const Shape& shape, int64_t extent);

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }

 private:
  std::mt19937 random_;
};

using Tensors = std::vector<Tensor>;

inline Window square(int64_t size, int64_t stride, int64_t pad, int64_t dilation = 1) {
  return Window::filled(2, {size, stride, dilation, pad, pad});
}

/// Each form of epilogue, over a layer of its own.
Tensors with_epilogues(Source& s, const std::function<Tensor()>& layer, const Shape& features);

struct Case {
  std::string name;
  /// A kernel that the CPU plan must use, so that the case tests what it says.
  std::string kernel;
  std::function<Tensors(Source&)> build;
};

inline constexpr auto case_name = [](const auto& info) { return info.param.name; };

inline void PrintTo(const Case& item, std::ostream* out) { *out << item.name; }

std::vector<Case> elementwise_cases();
std::vector<Case> movement_cases();
std::vector<Case> product_cases();
std::vector<Case> image_cases();
std::vector<Case> channel_cases();
std::vector<Case> row_cases();
std::vector<Case> narrow_cases();
std::vector<Case> transformer_cases();
std::vector<Case> selection_cases();
std::vector<Case> training_cases();
std::vector<Case> tiling_cases();
/// All of those, each with its family before its name.
std::vector<Case> all_cases();

std::vector<Array> values_of_inputs(const Graph& graph);

/// Runs a plan into arrays full of junk. Going past the end of an input or an output faults.
std::vector<Array> run_plan(const Plan& plan, const Graph& graph);

/// Empty if they agree: exactly for integers, NaN and infinity, and otherwise to within `tolerance`
/// of the largest finite magnitude.
std::string difference(const Array& actual, const Array& expected, double tolerance = 1e-5,
                       double least_magnitude = 0);

}  // namespace tercel::testing
