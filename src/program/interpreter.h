#pragma once

#include "program/program.h"
#include "tercel/error.h"

namespace tercel {

/// Calls the operators of steps on the values in a program's slots. What becomes of the lazy
/// tensors that they build, and of what they ask through their `Call`, is up to a subclass.
class Interpreter {
 public:
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  virtual ~Interpreter() = default;

  /// The region's outputs. An input that has a default may be absent, or left off the end.
  LazyValues run(const Region& region, LazyValues inputs);

 protected:
  explicit Interpreter(const Program& program)
      : program_(program), values_(program.constants.size()) {}

  const Program& program() const { return program_; }
  /// By slot. Those of constants stay absent.
  LazyValues& values() { return values_; }

  /// Fills the step's outputs, and names it in any error.
  void apply(const Step& step);
  void release(std::span<const Slot> slots);

  virtual const LazyValue& value(Slot slot);
  virtual void store(Slot slot, LazyValue value) { values_[slot] = std::move(value); }
  virtual void run_steps(const Region& region);

 private:
  friend class Call;

  // As in `Call`.
  virtual const LazyValue& operand(Slot slot) { return value(slot); }
  virtual Array read(const Tensor& x) = 0;
  virtual Tensor result(Array array) = 0;
  virtual void run_each_time() = 0;
  virtual uint64_t draw() = 0;
  virtual int threads() const = 0;
  virtual bool keeps_history() const { return false; }
  virtual LazyValues run_round(const Region& region, LazyValues inputs) = 0;

  template <class Results>
  void store_results(const Step& step, Results results);
  [[noreturn]] void fail_in(const Step& step, const Error& error);

  const Program& program_;
  LazyValues values_;
};

}  // namespace tercel
