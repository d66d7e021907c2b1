#pragma once

#include "formats/pytorch/archive/storages.h"
#include "formats/pytorch/script/evaluator.h"

namespace tercel::pytorch {

/// The inputs of a module's `forward`. TorchScript declares no element types, so those come from
/// the example that a module was traced on, or else from what the model does with its inputs.
class Inputs {
 public:
  Inputs(Machine& machine, Evaluator& evaluator, Code& code)
      : machine_(machine), evaluator_(evaluator), code_(code) {}

  /// An object for each parameter but the first.
  Objects arguments_of(const Function& forward, Zip& archive);

  /// Once the model has been evaluated. `usual` is the type of its floats.
  void declare(DType usual);

 private:
  struct Input {
    Slot slot;
    ValueInfo info;
    const Cell* untyped = nullptr;
  };

  Objects examples_in(Zip& archive);
  Object argument(const Expression& type, const std::string& name, const Object& example,
                  const Object& fallback, int depth = 0);
  Object items(Aggregate result, const std::vector<const Expression*>& types,
               const std::string& name, const Object& example, int depth);
  Object optional_tuple(const Expression& type, const std::string& name, int depth);
  Object tensor(const std::string& name, const Object& example, bool is_list);

  Machine& machine_;
  Evaluator& evaluator_;
  Code& code_;
  std::vector<StoredTensor> examples_;
  std::vector<Input> inputs_;
};

}  // namespace tercel::pytorch
