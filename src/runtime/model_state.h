#pragma once

#include <mutex>
#include <string_view>
#include <unordered_map>

#include "formats/origin.h"
#include "program/program.h"
#include "tercel/model.h"

namespace tercel {

struct Model::State {
  State(Program parsed, ModelOrigin origin, NamedArrays replaced_weights = {},
        std::string refusal = {});

  /// Throws if only a plug-in can run the model.
  void expect_imported() const;

  /// Only the signature, if there is a refusal.
  Program program;
  ModelOrigin origin;
  /// Those that `Model::with_weights` put in place of the origin's.
  NamedArrays replaced_weights;
  /// Why Tercel could not import the model. Empty if it did.
  std::string refusal;
  /// Where each input, optional or not, stands in a run by position.
  std::unordered_map<std::string_view, size_t> input_positions;

  /// The tensors that users hold for `program.weights`, made when they are first wanted.
  const std::vector<Tensor>& tracked_weights() const;

 private:
  mutable std::once_flag tracking_;
  mutable std::vector<Tensor> tracked_weights_;
};

}  // namespace tercel
