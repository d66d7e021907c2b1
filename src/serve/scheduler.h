#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "serve/job.h"

namespace tercel::serve {

/// The queues, one for each model, and the workers that take from them in turn.
///
/// A run that has the machine to itself uses all threads, for the least latency. Under load each
/// keeps to its worker, since threads that share a run spend a part of it waiting for one another.
class Scheduler {
 public:
  explicit Scheduler(const Settings& settings);
  ~Scheduler() { stop(); }

  /// Answers the job sooner or later, whatever happens.
  void submit(Job job);

  /// From now on, no batch waits to fill.
  void hurry();
  /// Fails the jobs that wait, and those that run.
  void stop();

 private:
  using Jobs = std::list<Job>;

  // These are called with the mutex held.
  std::optional<Failure> refusal(const Job& job) const;
  Jobs take_next(Clock::time_point& next_due);
  Jobs take_batch(Jobs& queue, Clock::time_point now, Clock::time_point& next_due);
  void take(Jobs& queue, Jobs::iterator job, Jobs& taken);

  void work();
  void sweep();

  const Settings& settings_;
  std::mutex mutex_;
  std::condition_variable work_came_;
  std::condition_variable sweep_came_;
  /// By model, and none is empty.
  std::map<std::string, Jobs> queues_;
  std::string last_served_;
  size_t queued_bytes_ = 0;
  Clock::time_point next_sweep_ = Clock::time_point::max();
  bool hurries_ = false;
  std::stop_source stop_;
  std::atomic<int> running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace tercel::serve
