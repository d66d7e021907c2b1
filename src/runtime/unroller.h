#pragma once

#include "program/host_values.h"
#include "program/interpreter.h"

namespace tercel {

/// Runs a program on a user's tensors, and leaves all of it in their graph, with each round of each
/// loop. What steers it is computed at once, and keeps its history.
class Unroller final : public Interpreter {
 public:
  explicit Unroller(const Program& program) : Interpreter(program) {}

  /// Puts `x` in the place of a constant.
  void replace(Slot slot, Tensor x) { store(slot, std::move(x)); }

 private:
  Array read(const Tensor& x) override;
  Tensor result(Array array) override { return data(std::move(array)); }
  void run_each_time() override {}
  uint64_t draw() override;
  int threads() const override { return 1; }
  bool keeps_history() const override { return true; }
  LazyValues run_round(const Region& region, LazyValues inputs) override {
    return run(region, std::move(inputs));
  }

  HostValues host_values_;
};

}  // namespace tercel
