#pragma once

#include <map>
#include <string>

#include "program/builder.h"

namespace tercel::tflite {

/// A model's resource variables, followed while it is read, so that no step sees one.
class Variables {
 public:
  explicit Variables(ProgramBuilder& builder) : builder_(builder) {}

  void initialize(const std::string& name, const Tensor& value);
  void assign(const std::string& name, Slot value);
  Slot read(const std::string& name) const;

  /// Makes an optional input of each variable that a run changes, and an output of its next value.
  void expose_changed();

 private:
  struct Variable {
    Tensor initial;
    Slot first = left_out;
    Slot latest = left_out;
  };

  ProgramBuilder& builder_;
  std::map<std::string, Variable> variables_;
};

}  // namespace tercel::tflite
