#include "serve/job.h"

#include <algorithm>

#include "tercel/cancel.h"

namespace tercel::serve {
namespace {

size_t memory_of(const Array& array) {
  if (!array.has_value()) return 0;
  size_t bytes = array.byte_size();
  if (array.dtype() != DType::string) return bytes;
  for (const Text& text : array.values<const Text>())
    bytes += sizeof(std::string) + text.view().size();
  return bytes;
}

Shape with_rows(Shape shape, int64_t rows) {
  shape[0] = rows;
  return shape;
}

std::vector<Array> joined_inputs(std::span<Job* const> jobs, int64_t rows) {
  std::vector<Array> inputs(jobs[0]->inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Array& first = jobs[0]->inputs[i];
    if (!first.has_value()) continue;
    inputs[i] = Array::uninitialized(first.dtype(), with_rows(first.shape(), rows));
    std::byte* end = inputs[i].data();
    for (const Job* job : jobs) end = std::ranges::copy(job->inputs[i].bytes(), end).out;
  }
  return inputs;
}

/// The job's outputs, of which an optional one may be absent.
NamedArrays pick(const Job& job, std::span<const Array> results) {
  NamedArrays outputs;
  outputs.reserve(job.outputs.size());
  for (const size_t i : job.outputs) {
    if (results[i].has_value())
      outputs.emplace_back(job.model->signature.outputs[i].name, results[i]);
  }
  return outputs;
}

/// False if they cannot be shown to get what each would get alone.
bool run_together(std::span<Job* const> jobs, bool wide) {
  const Runner& model = *jobs[0]->model;
  int64_t rows = 0;
  for (const Job* job : jobs) {
    if (!model.keeps_rows_apart(job->inputs, job->rows)) return false;
    rows += job->rows;
  }
  if (!model.keeps_rows_apart(jobs[0]->inputs, rows)) return false;

  const Clock::time_point start = Clock::now();
  const auto results =
      std::make_shared<const std::vector<Array>>(model.run(joined_inputs(jobs, rows), wide));
  model.metrics->running.add(Clock::now() - start);
  int64_t first_row = 0;
  for (Job* job : jobs) {
    std::vector<Array> own;
    for (const Array& whole : *results) {
      own.push_back(Array::borrow(whole.dtype(), with_rows(whole.shape(), job->rows),
                                  whole.data() + whole.byte_size() / rows * first_row, results));
    }
    job->outcome = pick(*job, own);
    model.metrics->waiting.add(start - job->request.received);
    first_row += job->rows;
  }
  return true;
}

bool try_together(std::span<Job* const> jobs, bool wide, const std::stop_token& stop) {
  try {
    const CancelScope scope({stop, std::ranges::max(jobs, {}, &Job::deadline)->deadline});
    return run_together(jobs, wide);
  } catch (...) {
    return false;  // the error may tell of one client's data, and is for that one alone
  }
}

}  // namespace

Job::Job(std::shared_ptr<const Runner> runner, Request& from, std::chrono::microseconds timeout)
    : model(std::move(runner)),
      inputs(model->signature.arrange(std::move(from.inputs))),
      outputs(model->signature.output_positions(from.outputs)),
      rows(model->rows_to_batch(inputs)),
      request(std::move(from)) {
  for (const Array& input : inputs) bytes += memory_of(input);
  if (request.timeout.count() > 0) timeout = std::min(timeout, request.timeout);
  deadline = request.received + timeout;
  due = request.received;
  if (rows > 0) due += std::min(model->batching.longest_wait, timeout / 2);
}

bool Job::has_lapsed(Clock::time_point now) {
  if (request.cancelled && *request.cancelled) {
    outcome = Failure(Fault::cancelled, "the client left before its answer");
  } else if (now >= deadline) {
    const std::chrono::duration<double, std::milli> timeout = deadline - request.received;
    outcome = Failure(Fault::deadline,
                      fmt::format("the request's timeout of {} ms has passed", timeout.count()));
  }
  return std::holds_alternative<Failure>(outcome);
}

bool Job::can_join(const Job& other) const {
  const auto alike = [](const Array& a, const Array& b) {
    return !a.has_value() || with_rows(a.shape(), 1) == with_rows(b.shape(), 1);
  };
  return rows > 0 && other.rows > 0 && model == other.model &&
         std::ranges::equal(inputs, other.inputs, alike);
}

void Job::answer() {
  Metrics& metrics = *model->metrics;
  if (const auto* failure = std::get_if<Failure>(&outcome)) {
    metrics.record_failure(failure->fault());
  } else {
    metrics.record_success(request.received, Clock::now());
    metrics.rows += std::max<int64_t>(rows, 1);
  }
  --metrics.pending;
  inputs.clear();
  request.done(std::move(outcome));
}

void run_alone(Job& job, bool wide, const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  Metrics& metrics = *job.model->metrics;
  metrics.waiting.add(start - job.request.received);
  try {
    const CancelScope scope({stop, job.deadline, [&] {
                               if (job.has_lapsed(Clock::now())) throw Cancelled(false);
                             }});
    job.outcome = pick(job, job.model->run(job.inputs, wide));
    const Clock::duration time = Clock::now() - start;
    metrics.running.add(time);
    job.model->note_time(job.inputs, time);
  } catch (const Cancelled&) {
    if (!job.has_lapsed(Clock::now())) job.outcome = stopping();
  } catch (...) {
    job.outcome = current_failure();
  }
}

void run_batch(std::list<Job>& jobs, bool wide, const std::stop_token& stop) {
  std::vector<Job*> living;
  const Clock::time_point now = Clock::now();
  for (Job& job : jobs) {
    if (!job.has_lapsed(now)) living.push_back(&job);
  }
  if (living.size() > 1 && try_together(living, wide, stop)) return;
  for (Job* job : living) run_alone(*job, wide, stop);
}

}  // namespace tercel::serve
