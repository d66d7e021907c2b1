#include "serve/service.h"

#include "serve/repository.h"
#include "serve/scheduler.h"

namespace tercel::serve {

std::string_view server_version() { return TERCEL_VERSION; }

struct Service::State {
  explicit State(Settings given)
      : settings(std::move(given)), repository(settings), scheduler(settings) {}

  const Settings settings;
  Repository repository;
  Scheduler scheduler;
  std::atomic<bool> drains = false;
};

Service::Service(Settings settings) : state_(std::make_unique<State>(std::move(settings))) {}
Service::~Service() = default;

const Settings& Service::settings() const { return state_->settings; }
bool Service::ready() const { return !state_->drains; }

std::vector<ModelStatus> Service::index() const { return state_->repository.index(); }

std::shared_ptr<const ModelInfo> Service::find(std::string_view name,
                                               std::string_view version) const {
  return state_->repository.find(name, version);
}

void Service::submit(const std::shared_ptr<const ModelInfo>& model, Request request) {
  std::optional<Job> job;
  try {
    job.emplace(std::static_pointer_cast<const Runner>(model), request, state_->settings.timeout);
  } catch (...) {
    const Failure failure = current_failure();
    model->metrics->record_failure(failure.fault());
    request.done(failure);
    return;
  }
  state_->scheduler.submit(*std::move(job));
}

void Service::load(std::string name, Loaded done) {
  state_->repository.load(std::move(name), std::move(done));
}

void Service::unload(std::string name, Loaded done) {
  state_->repository.unload(std::move(name), std::move(done));
}

void Service::load_all() { state_->repository.load_all(); }

void Service::begin_drain() {
  state_->drains = true;
  state_->scheduler.hurry();
}

void Service::stop() {
  state_->drains = true;
  state_->scheduler.stop();
  state_->repository.stop();
}

}  // namespace tercel::serve
