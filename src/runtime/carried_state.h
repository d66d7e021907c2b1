#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "core/fork_delay.h"
#include "runtime/planner.h"

namespace tercel {

/// What a session carries from one run to the next. It is used through a `Turn`.
///
/// A run never writes over a state. It appends in the room behind it, or fills a second buffer that
/// then trades places with the first, so one that fails changes nothing.
class CarriedState {
 public:
  class Turn;

  explicit CarriedState(Planner& planner)
      : planner_(planner), entries_(planner.feedback().size()) {}

 private:
  struct Entry {
    Array buffer;  ///< No array until a run has left one.
    Shape shape;   ///< Of the buffer's filled part.
    Array spare;
  };

  Planner& planner_;
  std::mutex mutex_;
  std::vector<Entry> entries_;  // one for each feedback
  // These live for a turn, and are kept here so that a turn allocates nothing.
  std::vector<Array> arrays_;
  std::vector<Shape> shapes_;
  std::vector<Array> results_;
};

/// Sole use of a `CarriedState`, for one call of the session.
class CarriedState::Turn {
 public:
  explicit Turn(CarriedState& state) : state_(state), lock_(state.mutex_) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  // The steps of a run, in order.

  /// The caller's inputs, with the state in place of those that are left out.
  Arguments complete(std::span<const Array> given);
  std::shared_ptr<const Specialization> specialize();
  /// The caller's outputs, with the buffers that receive the next state.
  std::span<Array> add_buffers(const Specialization& specialization,
                               std::span<const Array> outputs);
  /// Makes what the run wrote the state, and hands the other results to `outputs`.
  void commit(const Specialization& specialization, std::span<Array> outputs);

  /// As `Session::state`.
  NamedArrays values() const;
  /// Copies those of `values` that are named as its inputs are.
  void assign(const NamedArrays& values);
  void copy_to(CarriedState& other) const;
  void reset();

 private:
  /// A state that this turn made up.
  struct Start {
    size_t entry;
    StartingShape shape;
  };

  const Program& program() const { return state_.planner_.program(); }
  std::span<const Feedback> feedback() const { return state_.planner_.feedback(); }
  Arguments arguments() const { return {state_.arrays_, state_.shapes_}; }

  CarriedState& state_;
  const ForkSafeLock lock_;
  std::vector<Start> starts_;
};

}  // namespace tercel
