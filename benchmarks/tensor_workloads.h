#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "tercel/compile.h"

namespace workloads {

/// Work on tensors, which is timed as it is and through `compile`.
struct Workload {
  tercel::TensorFunction function;
  std::vector<tercel::Tensor> arguments;
};

struct Entry {
  std::string_view name;
  Workload (*make)();
};

/// A file adds its workloads with `const bool added = workloads::add({...});`.
bool add(std::initializer_list<Entry> entries);

}  // namespace workloads
