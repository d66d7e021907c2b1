#pragma once

#include <list>
#include <memory>
#include <stop_token>
#include <vector>

#include "serve/runner.h"

namespace tercel::serve {

/// A request that fits its model, on its way through the server.
struct Job {
  /// Takes the request's inputs. Throws if they do not fit, and then leaves its `done` alone.
  Job(std::shared_ptr<const Runner> runner, Request& from, std::chrono::microseconds timeout);

  /// Whether its client has gone or its time is up, which is then its outcome.
  bool has_lapsed(Clock::time_point now);
  /// Whether the two differ only in their rows.
  bool can_join(const Job& other) const;
  /// Counts the outcome, and tells it to the client.
  void answer();

  /// The one that it was accepted for, which a replacement does not take away.
  std::shared_ptr<const Runner> model;
  std::vector<Array> inputs;
  std::vector<size_t> outputs;
  int64_t rows;  ///< 0 if it has to run alone.
  size_t bytes = 0;
  Clock::time_point deadline;
  Clock::time_point due;  ///< When it stops waiting for a fuller batch.
  Request request;
  Outcome outcome;
};

/// Gives the job its outcome. The run ends early if the job lapses, or on `stop`. `wide` is as for
/// `Runner::run`.
void run_alone(Job& job, bool wide, const std::stop_token& stop);
/// The same for jobs that can all join one another, unless they have lapsed.
void run_batch(std::list<Job>& jobs, bool wide, const std::stop_token& stop);

}  // namespace tercel::serve
