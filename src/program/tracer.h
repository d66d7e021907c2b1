#pragma once

#include <exception>
#include <span>
#include <vector>

#include "program/host_values.h"
#include "program/interpreter.h"

namespace tercel {

/// Ends a trace, when an operator asks for what only a run can give.
struct NeedsRun : std::exception {};

/// A value that steered a trace, and that it holds for alone.
struct Reading {
  Tensor tensor;
  Array value;
};

/// Runs steps over lazy tensors, which records their graph and computes nothing. `run` traces a
/// whole region, with the branches that it takes, or throws `NeedsRun`.
class Tracer final : public Interpreter {
 public:
  /// A value from before the steps that were traced, as they saw it.
  struct Entry {
    Slot slot;
    LazyValue value;
  };

  /// The graph of some steps in a row.
  struct Piece {
    size_t end;  ///< The first step that is not part of it.
    std::vector<Entry> entries;
    std::vector<Entry> exits;
    /// The values from before it that nothing needs after it.
    std::vector<Slot> released;
    std::vector<Reading> readings;
  };

  explicit Tracer(const Program& program)
      : Interpreter(program), states_(program.constants.size()) {}

  /// What `run` has read, other than constants.
  std::span<const Reading> readings() const { return readings_; }

  /// Traces from step `first` on, as far as it can without a run. `slots` has the settled values
  /// that earlier steps left. Unless it `may_read`, only constants can steer it.
  Piece trace(const Region& region, size_t first, std::span<const LazyValue> slots, bool may_read);

 protected:
  const LazyValue& value(Slot slot) override;
  void store(Slot slot, LazyValue value) override;

 private:
  enum class State : uint8_t { unseen, entered, stored };

  Array read(const Tensor& x) override;
  Tensor result(Array array) override { return constant(std::move(array)); }
  void run_each_time() override { throw NeedsRun(); }
  uint64_t draw() override { throw NeedsRun(); }
  int threads() const override { return 1; }
  LazyValues run_round(const Region& /*region*/, LazyValues /*inputs*/) override {
    throw NeedsRun();
  }

  void enter(Slot slot);
  bool try_step(const Step& step);
  void forget();

  std::span<const LazyValue> earlier_;
  bool may_read_ = true;
  std::vector<State> states_;  // by slot
  std::vector<Slot> seen_;
  std::vector<Entry> entries_;
  std::vector<Reading> readings_;
  HostValues host_values_;
};

}  // namespace tercel
