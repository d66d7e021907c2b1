#pragma once

#include <atomic>
#include <memory>

#include "runtime/carried_state.h"
#include "runtime/model_state.h"
#include "runtime/planner.h"
#include "runtime/target.h"

namespace tercel {

/// What a session shares with its clones.
struct Engine {
  Engine(const std::shared_ptr<const Model::State>& state, const SessionOptions& options)
      : model(state),
        loaded(*state),
        target(choose_target(options)),
        planner({state, &state->program}, target.backend, resolve_feedback(*state, options.state),
                default_cache_bytes, target.threads, target.home) {}

  const Model model;
  const Model::State& loaded;
  const Target target;
  Planner planner;
};

struct Session::State {
  State(std::shared_ptr<Engine> engine, bool record_times)
      : engine(std::move(engine)), carried(this->engine->planner), record_times(record_times) {}

  const std::shared_ptr<Engine> engine;
  CarriedState carried;
  const bool record_times;
  std::atomic<int64_t> recorded_runs = 0;
  std::atomic<double> recorded_seconds = 0;
};

std::shared_ptr<Session::State> start_session(const std::shared_ptr<const Model::State>& model,
                                              const SessionOptions& options);

}  // namespace tercel
