#pragma once

#include <memory>

#include "runtime/run_recorder.h"
#include "runtime/selection.h"

namespace tercel {

struct Session::State {
  /// What a session shares with its clones.
  struct Setup {
    Model model;
    SessionOptions options;
    std::string backend_reason;
  };

  State(std::shared_ptr<const Setup> setup, std::unique_ptr<Runner> runner)
      : setup(std::move(setup)), runner(std::move(runner)) {}

  /// As `Runner::run`, but it checks the outputs and records the time. Any `spares` repeat the
  /// outputs that hold a value, so that one check for overlaps covers both.
  void run(std::span<const Array> inputs, std::span<Array> outputs, std::span<const Array> spares);

  const std::shared_ptr<const Setup> setup;
  const std::unique_ptr<Runner> runner;
  RunRecorder recorder;
};

Session make_session(const Model& model, SessionOptions options, Selection selection);

}  // namespace tercel
