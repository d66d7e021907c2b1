#include "serve/repository.h"

#include <malloc.h>

#include <algorithm>

#include "serve/preparation.h"
#include "serve/runner.h"
#include "serve/text.h"

namespace tercel::serve {
namespace {

constexpr size_t most_tasks = 256;

template <class Map>
[[noreturn]] void refuse_name(std::string_view name, const Map& known) {
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const auto& entry : known) names.emplace_back(entry.first);
  refuse(Fault::not_found, "there is no model {}; the server has {}", in_quotes(name),
         listed(names));
}

void expect_one(const std::string& name, const std::vector<Location>& locations) {
  if (locations.size() == 1) return;
  refuse(Fault::bad_request, "two models have the name {}: {} and {}", in_quotes(name),
         in_quotes(locations[0].file.native()), in_quotes(locations[1].file.native()));
}

}  // namespace

Repository::Repository(const Settings& settings) : settings_(settings) {
  const Locations found = discover(settings.paths);
  for (const auto& [name, locations] : found) expect_one(name, locations);
  for (const auto& [name, batching] : settings.batching) {
    if (!name.empty() && !found.contains(name)) refuse_name(name, found);
  }
  for (const auto& [name, locations] : found) {
    if (locations[0].may_be_no_model) {
      try_to_replace(name, locations);
    } else {
      replace(name, locations);
    }
  }
  if (std::ranges::none_of(models_, [](const auto& entry) { return !!entry.second.model; }))
    refuse(Fault::not_found, "there is no model in {}", in_quotes(settings.paths.at(0).native()));
  thread_ = std::jthread(&Repository::serve_tasks, this);
}

std::vector<ModelStatus> Repository::index() const {
  const std::scoped_lock lock(mutex_);
  std::vector<ModelStatus> rows;
  rows.reserve(models_.size());
  for (const auto& [name, status] : models_) rows.push_back(status);
  return rows;
}

std::shared_ptr<const ModelInfo> Repository::find(std::string_view name,
                                                  std::string_view version) const {
  const std::scoped_lock lock(mutex_);
  const auto found = models_.find(name);
  if (found == models_.end()) refuse_name(name, models_);
  const ModelStatus& status = found->second;
  if (!status.model)
    refuse(Fault::not_found, "model {} is not being served: {}", in_quotes(name), status.reason);
  if (!version.empty() && version != status.model->version) {
    refuse(Fault::not_found, "model {} has no version {}; the server has {}", in_quotes(name),
           in_quotes(version), in_quotes(status.model->version));
  }
  return status.model;
}

void Repository::load(std::string name, Service::Loaded done) {
  const auto work = [this, name = std::move(name)] {
    const Locations found = discover(settings_.paths);
    if (!found.contains(name)) refuse_name(name, found);
    replace(name, found.at(name));
  };
  enqueue({work, std::move(done)});
}

void Repository::unload(std::string name, Service::Loaded done) {
  const auto work = [this, name = std::move(name)] {
    if (!watches_.contains(name)) refuse_name(name, watches_);
    watches_[name].is_unloaded = true;
    publish({name, nullptr, "unloaded", status_of(name).metrics});
    log_line(fmt::format("unloaded {}", in_quotes(name)));
  };
  enqueue({work, std::move(done)});
}

void Repository::load_all() {
  const auto work = [this] {
    for (const auto& [name, locations] : discover(settings_.paths)) {
      if (!watches_[name].is_unloaded) try_to_replace(name, locations);
    }
  };
  enqueue({work, [](const std::optional<Failure>&) {}});
}

void Repository::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  const std::deque<Task> left = std::exchange(tasks_, {});
  lock.unlock();
  task_came_.notify_one();
  for (const Task& task : left) task.done(stopping());
  if (thread_.joinable()) thread_.join();
}

void Repository::enqueue(Task task) {
  std::unique_lock lock(mutex_);
  if (!stopped_ && tasks_.size() < most_tasks) {
    tasks_.push_back(std::move(task));
    task_came_.notify_one();
    return;
  }
  const Failure failure = stopped_ ? stopping() : Failure(Fault::overloaded, "too many loads wait");
  lock.unlock();
  task.done(failure);
}

void Repository::serve_tasks() {
  const auto next_look = [&] {
    return settings_.poll.count() > 0 ? Clock::now() + settings_.poll : Clock::time_point::max();
  };
  for (Clock::time_point look = next_look();;) {
    std::unique_lock lock(mutex_);
    task_came_.wait_until(lock, look, [&] { return stopped_ || !tasks_.empty(); });
    if (stopped_) return;
    const bool looks = tasks_.empty();
    const Task task = looks ? Task{[this] { look_for_changes(); }} : std::move(tasks_.front());
    if (!looks) tasks_.pop_front();
    lock.unlock();
    std::optional<Failure> failure;
    try {
      task.work();
    } catch (...) {
      failure = current_failure();
    }
    if (looks) {
      look = next_look();
    } else {
      task.done(failure);
    }
  }
}

void Repository::replace(const std::string& name, const std::vector<Location>& locations) {
  Watch& watch = watches_[name] = {.locations = locations};
  ModelStatus status = status_of(name);
  try {
    expect_one(name, locations);
    LoadOptions options = settings_.loading;
    options.name = name;
    const Model model = load_snapshot(locations[0].file, options, watch.tried);
    status.model = std::make_shared<const Runner>(
        prepare_to_serve(model, locations[0].version, settings_, status.metrics));
  } catch (...) {
    const Failure failure = current_failure();
    status.reason = fmt::format("cannot load {}: {}", in_quotes(name), failure.what());
    ++status.metrics->failed_loads;
    publish(status);
    throw Failure(Fault::bad_request, status.reason);
  }
  status.reason.clear();
  ++status.metrics->loads;
  publish(std::move(status));
  log_line(fmt::format("loaded {} from {}", in_quotes(name), locations[0].file.string()));
  malloc_trim(0);  // or each arena keeps the most that any model ever took in it
}

void Repository::try_to_replace(const std::string& name, const std::vector<Location>& locations) {
  try {
    replace(name, locations);
  } catch (const Failure& failure) {
    log_line(fmt::format("warning: {}", failure.what()));
  }
}

// A change counts once the files have stayed as they are from one look to the next. A model whose
// file has gone stays, since a new one is as a rule on its way.
void Repository::look_for_changes() {
  for (const auto& [name, locations] : discover(settings_.paths)) {
    Watch& watch = watches_[name];
    if (watch.is_unloaded) continue;
    const bool has_moved = locations != watch.locations;
    Stamps now = renewed(has_moved ? Stamps{{locations[0].file, {}}} : watch.tried);
    if (!has_moved && now == watch.tried) continue;
    if (std::exchange(watch.seen, now) == now) try_to_replace(name, locations);
  }
}

ModelStatus Repository::status_of(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = models_.find(name);
  return found != models_.end() ? found->second
                                : ModelStatus{.name = name, .metrics = std::make_shared<Metrics>()};
}

// The old model is freed after the lock is let go.
void Repository::publish(ModelStatus status) {
  const std::scoped_lock lock(mutex_);
  std::swap(models_[status.name], status);
}

}  // namespace tercel::serve
