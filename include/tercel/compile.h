#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

/// A place for a tensor that is replaced as a program goes, such as a parameter or an optimizer's
/// moment. A compiled function reads and replaces variables at each call, whereas a plain tensor
/// from outside stays the one that it was traced with. Copies are the same variable.
///
/// No thread may use a variable while another sets it.
class Variable {
 public:
  explicit Variable(const Tensor& value);

  /// The same tensor until the next `set`, so it can be a source for `grad`.
  Tensor get() const;
  /// `value` has the type and shape of the one before. It is copied to the variable's device, and
  /// no gradient flows through to it.
  void set(const Tensor& value) const;

  std::string_view device() const;
  /// Takes the value to another device. Compiled functions that use it are traced again.
  void move_to(std::string_view device) const;

  bool operator==(const Variable&) const = default;

 private:
  friend class Tracing;

  std::shared_ptr<Tensor> value_;
};

using TensorFunction = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

/// A function that is traced once for each signature, which is its arguments' types, shapes and
/// devices, and from then on replayed as one plan. Copies share the traces. Thread-safe.
///
/// Its results come computed. Under `record()`, or inside another trace, its operations join the
/// caller's graph instead, so `grad` reaches through it. An argument or a result may be no tensor.
class Compiled {
 public:
  explicit Compiled(TensorFunction function);

  std::vector<Tensor> operator()(std::span<const Tensor> arguments) const;

  /// The same into a list that the caller keeps, so that later calls allocate nothing.
  void operator()(std::span<const Tensor> arguments, std::vector<Tensor>& results) const;

  /// How often the function itself has run.
  int64_t trace_count() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// While it is traced, `function` cannot read the values of its arguments or of variables.
inline Compiled compile(TensorFunction function) { return Compiled(std::move(function)); }

/// Whether this thread is inside a function that is being traced.
bool is_tracing();

/// `function` of each element of `x`, as one kernel even in eager mode. It is traced, and may use
/// only elementwise operations.
Tensor apply(const Tensor& x, const std::function<Tensor(const Tensor&)>& function);

}  // namespace tercel
