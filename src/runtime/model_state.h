#pragma once

#include <mutex>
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

  /// The tensors that users hold for `program.weights`, made when they are first wanted.
  const std::vector<Tensor>& tracked_weights() const;

 private:
  mutable std::once_flag tracking_;
  mutable std::vector<Tensor> tracked_weights_;
};

}  // namespace tercel
