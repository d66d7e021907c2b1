#pragma once

// Each command takes its flags, and prints its result or throws.

#include <optional>
#include <string>

#include "cli/inputs.h"
#include "tercel/model.h"

namespace tercel::cli {

/// What every command on a model takes.
struct ModelFlags {
  std::string model;
  LoadOptions loading;
  InputFlags inputs;
  SessionOptions session;
  std::optional<std::string> fork_table;
};

struct RunFlags : ModelFlags {
  std::optional<std::string> output;
  std::optional<std::string> labels;
  int top = 5;
  bool softmax = false;
};

struct InspectFlags : ModelFlags {
  std::optional<std::string> graph;
  std::optional<std::string> optimized_graph;
  bool json = false;
};

struct BenchFlags : ModelFlags {
  double seconds = 1;
  std::optional<int64_t> runs;
  std::optional<int64_t> warmup_runs;
  bool profile = false;
  bool compare = false;
  bool json = false;
};

struct CheckFlags : ModelFlags {
  bool json = false;
};

void run(const RunFlags& flags);
void inspect(const InspectFlags& flags);
void bench(const BenchFlags& flags);
void compare_backends(const BenchFlags& flags);
/// False if it finds a difference.
bool check(const CheckFlags& flags);
void list_devices();
void list_operators();

}  // namespace tercel::cli
