#pragma once

#include <string_view>
#include <unordered_map>

#include "program/program.h"
#include "tercel/model.h"

namespace tercel {

struct Model::State {
  explicit State(Program parsed);

  Program program;
  /// Where each input, optional or not, stands in a run by position.
  std::unordered_map<std::string_view, size_t> input_positions;
};

}  // namespace tercel
