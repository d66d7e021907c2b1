#include "serve/scheduler.h"

#include <algorithm>

#include "core/allowance.h"

namespace tercel::serve {
namespace {

constexpr Clock::time_point never = Clock::time_point::max();

// How soon a request whose client has left makes room in the queue.
constexpr std::chrono::milliseconds sweep_period{50};

void answer_all(std::list<Job> jobs) {
  for (Job& job : jobs) job.answer();
}

}  // namespace

Scheduler::Scheduler(const Settings& settings) : settings_(settings) {
  const int workers = settings.workers.value_or(usable_cpu_count());
  try {
    for (int i = 0; i < workers; ++i) threads_.emplace_back(&Scheduler::work, this);
    threads_.emplace_back(&Scheduler::sweep, this);
  } catch (...) {
    stop();
    throw;
  }
}

void Scheduler::submit(Job job) {
  ++job.model->metrics->pending;
  if (job.model->is_tiny(job.inputs)) {
    run_alone(job, false, {});
    job.answer();
    return;
  }
  std::unique_lock lock(mutex_);
  if (std::optional<Failure> failure = refusal(job)) {
    lock.unlock();
    job.outcome = *std::move(failure);
    job.answer();
    return;
  }
  if (const auto at = std::min(job.deadline, job.request.received + sweep_period);
      at < next_sweep_) {
    next_sweep_ = at;
    sweep_came_.notify_one();
  }
  queued_bytes_ += job.bytes;
  queues_[job.model->name].push_back(std::move(job));
  lock.unlock();
  work_came_.notify_one();
}

void Scheduler::hurry() {
  const std::scoped_lock lock(mutex_);
  hurries_ = true;
  work_came_.notify_all();
}

void Scheduler::stop() {
  Jobs left;
  {
    const std::scoped_lock lock(mutex_);
    stop_.request_stop();
    for (auto& [name, queue] : std::exchange(queues_, {})) left.splice(left.end(), queue);
  }
  work_came_.notify_all();
  sweep_came_.notify_all();
  for (Job& job : left) job.outcome = stopping();
  answer_all(std::move(left));
  threads_.clear();
}

std::optional<Failure> Scheduler::refusal(const Job& job) const {
  if (stop_.stop_requested()) return stopping();
  const auto queue = queues_.find(job.model->name);
  if (queue != queues_.end() && queue->second.size() >= settings_.max_queue) {
    return Failure(Fault::overloaded, fmt::format("the queue of {} is full, with {} requests",
                                                  in_quotes(job.model->name), settings_.max_queue));
  }
  if (queued_bytes_ + job.bytes <= settings_.max_queue_bytes) return std::nullopt;
  return Failure(job.bytes > settings_.max_queue_bytes ? Fault::too_large : Fault::overloaded,
                 fmt::format("the queues hold {} bytes of at most {}, and the request has {}",
                             queued_bytes_, settings_.max_queue_bytes, job.bytes));
}

void Scheduler::take(Jobs& queue, Jobs::iterator job, Jobs& taken) {
  queued_bytes_ -= job->bytes;
  taken.splice(taken.end(), queue, job);
}

// The oldest job and those that can join it, if they fill a batch or any job has waited enough.
Scheduler::Jobs Scheduler::take_batch(Jobs& queue, Clock::time_point now,
                                      Clock::time_point& next_due) {
  const Job& oldest = queue.front();
  int64_t room = oldest.rows > 0 ? oldest.model->batching.largest - oldest.rows : 0;
  bool is_full = room <= 0;
  Clock::time_point due = oldest.due;
  std::vector<Jobs::iterator> members{queue.begin()};
  for (auto job = std::next(queue.begin()); room > 0 && job != queue.end(); ++job) {
    due = std::min(due, job->due);
    if (!oldest.can_join(*job)) continue;
    is_full |= job->rows >= room;
    if (job->rows > room) continue;
    room -= job->rows;
    members.push_back(job);
  }
  Jobs batch;
  if (is_full || hurries_ || due <= now) {
    for (const Jobs::iterator job : members) take(queue, job, batch);
  } else {
    next_due = std::min(next_due, due);
  }
  return batch;
}

Scheduler::Jobs Scheduler::take_next(Clock::time_point& next_due) {
  const Clock::time_point now = Clock::now();
  auto queue = queues_.upper_bound(last_served_);
  for (size_t left = queues_.size(); left > 0; --left, ++queue) {
    if (queue == queues_.end()) queue = queues_.begin();
    Jobs batch = take_batch(queue->second, now, next_due);
    if (batch.empty()) continue;
    last_served_ = queue->first;
    if (queue->second.empty()) queues_.erase(queue);
    return batch;
  }
  return {};
}

void Scheduler::work() {
  std::unique_lock lock(mutex_);
  while (!stop_.stop_requested()) {
    Clock::time_point next_due = never;
    Jobs batch = take_next(next_due);
    if (batch.empty()) {
      work_came_.wait_until(lock, next_due);
      continue;
    }
    const bool wide = running_++ == 0 && (queues_.empty() || settings_.workers == 1);
    if (!queues_.empty()) work_came_.notify_one();
    lock.unlock();
    run_batch(batch, wide, stop_.get_token());
    --running_;
    answer_all(std::move(batch));
    lock.lock();
  }
}

// Timeouts are kept even while every worker is busy.
void Scheduler::sweep() {
  std::unique_lock lock(mutex_);
  while (!stop_.stop_requested()) {
    const Clock::time_point now = Clock::now();
    if (now < next_sweep_) {
      sweep_came_.wait_until(lock, Clock::time_point(next_sweep_));
      continue;
    }
    Jobs lapsed;
    next_sweep_ = never;
    for (auto& [name, queue] : queues_) {
      for (auto job = queue.begin(); job != queue.end();) {
        if (job->has_lapsed(now)) {
          take(queue, job++, lapsed);
        } else {
          next_sweep_ = std::min({next_sweep_, job++->deadline, now + sweep_period});
        }
      }
    }
    std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
    lock.unlock();
    answer_all(std::move(lapsed));
    lock.lock();
  }
}

}  // namespace tercel::serve
