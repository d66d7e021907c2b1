#pragma once

// Outputs that a session feeds back into inputs. Each function throws `bad_input`.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/model_state.h"

namespace tercel {

/// One entry of `SessionOptions::state`, by position.
struct Feedback {
  size_t output;
  size_t input;
};

/// Those of `state` and the model's own, in the order of the inputs. Refuses a pair that the
/// declarations alone rule out.
std::vector<Feedback> resolve_feedback(const Model::State& model,
                                       std::map<std::string, std::string> state);

bool feeds_input(std::span<const Feedback> feedback, size_t input);
bool is_fed_by_output(std::span<const Feedback> feedback, size_t output);

/// Checks that the input takes what a trace has made of the output.
void check_next_state(const Program& program, const Feedback& link, const Tensor& output);

/// The shape of a state that no run has given, as far as the declarations tell it. An open axis
/// follows the other inputs' axis of that name, and one that is left is taken to grow from nothing.
class StartingShape {
 public:
  StartingShape(const Program& program, std::span<const Feedback> feedback, size_t input,
                std::span<const Array> given);

  const Shape& shape() const { return shape_; }
  bool is_empty() const { return growing_axis_ >= 0; }

  /// Names can mislead, so the first run has to bear them out: `next` is the shape that it left.
  void confirm(const Shape& next) const;

  [[noreturn]] void refuse(std::string_view reason) const;

 private:
  const ValueInfo* info_;
  Shape shape_;
  int growing_axis_ = -1;
};

}  // namespace tercel
