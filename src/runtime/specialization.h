#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"

namespace tercel {

/// The inputs of a run, by position.
struct Arguments {
  /// A state's array is its whole buffer.
  std::span<const Array> arrays;
  /// For each feedback, the shape of that buffer's filled part.
  std::span<const Shape> state_shapes;
};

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

  struct NextState {
    Shape shape;    ///< Of the filled part of the output.
    bool in_place;  ///< Whether the output is to be the very array that the input is.
  };

  std::vector<Form> inputs;
  std::vector<Shape> state_shapes;
  std::vector<SteeringInput> steering;

  /// Null if the model reads values that it computes, and so has to be interpreted on each run.
  std::shared_ptr<const Plan> plan;
  /// The positions of the plan's inputs: all but the optional ones that are left out.
  std::vector<size_t> given;
  std::vector<Form> outputs;
  std::vector<NextState> next_states;

  bool holds_for(const Arguments& arguments) const {
    const std::span<const Array> arrays = arguments.arrays;
    const auto is_unchanged = [&](const SteeringInput& input) {
      return std::ranges::equal(input.value.bytes(), arrays[input.position].bytes());
    };
    return std::ranges::equal(inputs, arrays, &Form::describes) &&
           std::ranges::equal(state_shapes, arguments.state_shapes) &&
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
    const size_t own = (inputs.size() + outputs.size()) * sizeof(Form) +
                       next_states.size() * (sizeof(Shape) + sizeof(NextState)) + sizeof *this;
    return static_cast<int64_t>(own) + (plan ? plan->footprint() : 0);
  }
  int64_t packed_bytes() const { return plan ? plan->packed_bytes() : 0; }
};

}  // namespace tercel
