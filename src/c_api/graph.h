#pragma once

#include <memory>
#include <vector>

#include "tercel.h"
#include "tercel/builder.h"

namespace tercel::c_api {

/// A graph, and what its `tercel_graph_info` points to.
class DescribedGraph {
 public:
  explicit DescribedGraph(BuiltGraph built);
  DescribedGraph(const DescribedGraph&) = delete;
  DescribedGraph& operator=(const DescribedGraph&) = delete;

  const BuiltGraph& built() const { return built_; }
  tercel_graph_info info() const;

 private:
  struct PortAxes {
    std::vector<int64_t> extents;
    std::vector<const char*> names;
  };

  tercel_port describe_port(const ValueInfo& info, bool is_optional);

  BuiltGraph built_;
  SessionStats choices_;
  std::vector<PortAxes> axes_;
  std::vector<tercel_port> inputs_;
  std::vector<tercel_port> outputs_;
};

}  // namespace tercel::c_api

struct tercel_graph {  // NOLINT(readability-identifier-naming)
  /// Its contexts share it.
  std::shared_ptr<const tercel::c_api::DescribedGraph> described;
};
