#pragma once

// Ensembles of decision trees.

#include <vector>

#include "ops/kernel.h"
#include "tercel/functions.h"

namespace tercel::ops {

/// Trees as a model describes them. They may share nodes.
struct Trees {
  enum class Test : uint8_t { less_equal, less, greater_equal, greater, among, not_among, leaf };

  struct Node {
    Test test = Test::leaf;
    bool passes_nan = false;
    int64_t feature = 0;
    int64_t if_true = 0;
    int64_t if_false = 0;
    /// A stretch of `votes` for a leaf, and else of `operands`: one threshold, or a set.
    int64_t first = 0;
    int64_t count = 0;
  };

  struct Vote {
    int64_t target;
    double weight;
  };

  std::vector<Node> nodes;
  std::vector<int64_t> roots;
  std::vector<double> operands;
  std::vector<Vote> votes;
  int64_t targets = 1;
  /// How votes for one target come together: by `add`, `minimum` or `maximum`.
  Merge merge = Merge::add;
};

/// Trees made ready to run.
class Forest {
 public:
  /// Throws `invalid_model` on a cycle, or on a node or target that is not there.
  explicit Forest(const Trees& trees);

  /// The float64 [rows, targets] merged votes for [rows, features], and 0 where there is no vote.
  /// They are merged in the order of the trees, so a row's do not depend on its batch.
  Tensor votes(const Tensor& x) const;

 private:
  int64_t features_ = 0;
  int64_t targets_;
  Kernel kernel_;
};

}  // namespace tercel::ops
