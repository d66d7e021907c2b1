#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "runtime/guards.h"
#include "tensor/buffers.h"

namespace tercel {

/// The inputs of a run, by position.
struct Arguments {
  /// A state's array is its whole buffer.
  std::span<const Array> arrays;
  /// For each feedback, the shape of that buffer's filled part.
  std::span<const Shape> state_shapes;
};

/// What a model is for one signature: the inputs' shapes, and the values that steer it.
struct Specialization {
  /// An array's type and shape. One that is left out has the size -1, as in `Array`.
  struct Form {
    DType dtype;
    int64_t size;
    Shape shape;

    bool describes(const Array& array) const {
      return array.size() == size && array.dtype() == dtype && array.shape() == shape;
    }
    Array allocate(gpu::Device* device = nullptr) const {
      return allocate_elements(device, dtype, shape);
    }
  };

  struct NextState {
    Shape shape;    ///< Of the filled part of the output.
    bool in_place;  ///< Whether the output is to be the very array that the input is.
  };

  std::vector<Form> inputs;
  std::vector<Shape> state_shapes;
  Guards guards;

  /// Null if the model has to run as segments.
  std::shared_ptr<const Plan> plan;
  /// The positions of the plan's inputs: all but the optional ones that are left out.
  std::vector<size_t> given;
  std::vector<Form> outputs;
  std::vector<NextState> next_states;

  bool holds_for(const Arguments& arguments) const {
    const std::span<const Array> arrays = arguments.arrays;
    return std::ranges::equal(inputs, arrays, &Form::describes) &&
           std::ranges::equal(state_shapes, arguments.state_shapes) && !guards.departure(arrays);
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
    for (const size_t i : given) gathered.push_back(borrowed(arrays[i]));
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
