#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "serve/service.h"

namespace tercel::serve {

/// A model that is ready to run, and what has been learned about running it. Every `ModelInfo` is
/// one. Inputs are by position, and fit the signature. Thread-safe.
class Runner : public ModelInfo {
 public:
  explicit Runner(ModelInfo info);

  /// All the outputs. A `wide` run uses every thread of the session, and any other only its caller.
  std::vector<Array> run(std::span<const Array> inputs, bool wide) const;

  /// Whether runs on such shapes take less than it is worth to hand them to a worker.
  bool is_tiny(std::span<const Array> inputs) const;
  void note_time(std::span<const Array> inputs, Clock::duration time) const;

  /// The rows of a request that may join others in a batch, or else 0.
  int64_t rows_to_batch(std::span<const Array> inputs) const;
  /// Whether, with that many rows of such inputs, each row gets what it would get alone.
  bool keeps_rows_apart(std::span<const Array> inputs, int64_t rows) const;

 private:
  /// What is known of one set of shapes.
  struct Facts {
    bool was_quick = false;
    std::optional<bool> has_fixed_work;
    std::optional<bool> keeps_rows_apart;
  };

  /// Empty unless exactly the required inputs are given.
  std::vector<Shape> plain_shapes(std::span<const Array> inputs) const;
  /// The caller holds the mutex.
  Facts& facts_of(std::span<const Shape> shapes) const;
  std::vector<Array> run_with_state(const Session& chosen, std::span<const Array> inputs) const;

  Session narrow_;
  std::map<std::string, std::string> state_;
  bool takes_values_;
  bool may_be_tiny_;

  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, Facts> facts_;
  mutable std::once_flag warned_;
};

}  // namespace tercel::serve
