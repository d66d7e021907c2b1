#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/node.h"

namespace tercel {

/// Works out, on the reference evaluator, the values that steer one trace: constant expressions,
/// and small computations on small inputs. No node is computed twice.
///
/// Only what is read is computed, which is faster than folding each small result as it is made.
class HostValues {
 public:
  /// None if `x` is more than that, and so is work for a device.
  std::optional<Array> find(const Tensor& x);

 private:
  Array compute(const Tensor& x);

  std::unordered_map<Fingerprint, Array> known_;

  std::vector<Array> operands_;
};

}  // namespace tercel
