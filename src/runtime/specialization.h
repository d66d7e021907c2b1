#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"

namespace tercel {

/// What a model is for one signature: the inputs' shapes, and the values of those that steer it.
struct Specialization {
  /// An array's type and shape. One that is left out has the size -1, as in `Array`.
  struct Form {
    DType dtype;
    int64_t size;
    Shape shape;

    bool describes(const Array& array) const {
      return array.size() == size && array.dtype() == dtype && array.shape() == shape;
    }
    Array allocate() const { return Array::uninitialized(dtype, shape); }
  };

  struct SteeringInput {
    size_t position;
    Array value;
  };

  std::vector<Form> inputs;
  std::vector<SteeringInput> steering;

  /// Null if the model reads values that it computes, and so has to be interpreted on each run.
  std::shared_ptr<const Plan> plan;
  /// The positions of the plan's inputs: all but the optional ones that are left out.
  std::vector<size_t> given;
  std::vector<Form> outputs;

  bool holds_for(std::span<const Array> arrays) const {
    const auto is_unchanged = [&](const SteeringInput& input) {
      return std::ranges::equal(input.value.bytes(), arrays[input.position].bytes());
    };
    return std::ranges::equal(inputs, arrays, &Form::describes) &&
           std::ranges::all_of(steering, is_unchanged);
  }

  /// As `Plan::run`, with the inputs by position.
  void run(std::span<const Array> arrays, std::span<const Array> results,
           std::span<double> kernel_seconds = {}) const {
    if (given.size() == arrays.size()) {
      plan->run(arrays, results, kernel_seconds);
      return;
    }
    thread_local std::vector<Array> gathered;
    gathered.clear();
    for (const size_t i : given) {
      gathered.push_back(Array::borrow(arrays[i].dtype(), arrays[i].shape(), arrays[i].data()));
    }
    plan->run(gathered, results, kernel_seconds);
  }

  int64_t footprint() const {
    const size_t own = (inputs.size() + outputs.size()) * sizeof(Form) + sizeof *this;
    return static_cast<int64_t>(own) + (plan ? plan->footprint() : 0);
  }
};

}  // namespace tercel
