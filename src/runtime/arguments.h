#pragma once

// Checks of what a caller hands to a session. Each throws `bad_input`. An input that some
// `feedback` feeds may be left out.

#include <span>
#include <string>
#include <vector>

#include "runtime/feedback.h"
#include "runtime/model_state.h"

namespace tercel {

size_t input_position(const Model::State& model, std::string_view name);

/// Whether the value is of the declared kind and element type.
bool is_of_type(const LazyValue& value, const ValueInfo& info);

/// As `Session::arrange`.
std::vector<Array> arrange_inputs(const Model::State& model, const NamedArrays& inputs,
                                  std::span<const Feedback> feedback);

std::vector<Value> arrange_inputs(const Model::State& model, const NamedValues& inputs,
                                  std::span<const Feedback> feedback);

LazyValues arrange_inputs(const Model::State& model, const NamedTensors& inputs);

void check_tensor(const ValueInfo& info, DType dtype, const Shape& shape);

/// Checks that the array which a caller gave for an output is of the result's type and shape.
void check_output(const ValueInfo& info, const Array& given, DType dtype, const Shape& shape);

/// Checks inputs by position against their declared types, ranks and fixed extents.
void check_inputs(const Program& program, std::span<const Array> inputs,
                  std::span<const Feedback> feedback = {});

void check_inputs(const Program& program, const LazyValues& inputs);

/// If the inputs give one named axis two extents, says so; else empty. That alone is no error,
/// since many exporters use one name for axes that need not agree.
std::string axis_conflict(const Program& program, const LazyValues& inputs);

/// The inputs that `options.batch` and `options.shapes` describe. They have no elements.
std::vector<Array> inputs_to_plan_for(const Model::State& model, const SessionOptions& options,
                                      std::span<const Feedback> feedback);

}  // namespace tercel
