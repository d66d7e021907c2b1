#pragma once

#include <atomic>

namespace tercel::mock {

/// What a test can see of the mock, and make it do. The mock exports one as `tercel_mock_controls`.
struct Controls {
  std::atomic<int> kernel_launches, graph_launches, captures, live_graphs, live_allocations;
  /// The contexts that have been pushed and not popped, on all threads.
  std::atomic<int> pushed_contexts;

  int init_status = 0;
  int driver_version = 13000;
  bool spoils_captures = false;
  bool has_algorithms = true;
};

}  // namespace tercel::mock
