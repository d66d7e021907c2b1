#pragma once

// What an exported program declares of its inputs and outputs.

#include "formats/pytorch/exported/graphs.h"

namespace tercel::pytorch {

/// Fills in the type and shape, from a tensor's description.
void describe(const Json& tensor, ValueInfo& info);

/// A graph is right only for the sizes that it was exported for. This makes runs refuse others.
class SizeChecks {
 public:
  SizeChecks(Machine& machine, const Json& ranges) : machine_(machine), ranges_(ranges) {}

  void add_tensor(const Object& input, const std::string& name, const Json& tensor);
  /// An extent or an integer input, which `where` names in messages.
  void add_size(Object size, const std::string& where, const Json& declared);

 private:
  struct Use {
    Object size;
    std::string where;
  };

  Machine& machine_;
  const Json& ranges_;
  std::map<std::string, Use> symbols_;
};

/// Puts flat outputs back into the tuples and dicts that the model returned them in.
Object nested_outputs(Heap& heap, const Json& module, const Objects& outputs);

}  // namespace tercel::pytorch
