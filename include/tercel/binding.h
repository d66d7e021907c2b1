#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "tercel/model.h"

namespace tercel {

/// Inputs and outputs that stay bound to a session, so that runs reuse their memory. One thread at
/// a time may use it, and a session may have any number.
///
/// Positions are as for `Session::run`. Every method throws on a position, type or shape that the
/// model does not take, and then changes nothing.
class Binding {
 public:
  explicit Binding(Session session);
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  Binding(Binding&&) = default;
  Binding& operator=(Binding&&) = default;
  ~Binding() = default;

  const Session& session() const { return session_; }

  size_t input_position(std::string_view name) const;
  size_t output_position(std::string_view name) const;

  /// Copies the elements, which need no alignment, into an array of the binding's own.
  void set_input(size_t position, DType dtype, const Shape& shape,
                 std::span<const std::byte> elements);
  /// Shares the array: each run reads what it holds by then.
  void bind_input(size_t position, Array array);
  /// Each run writes into the array, which must have the output's type and shape. The last run's
  /// outputs are dropped.
  void bind_output(size_t position, Array array);

  /// Drops the inputs and the outputs, so that an input which is state continues in the next run.
  void clear() { *this = Binding(session_); }

  /// Holds no value until it is set or bound.
  const Array& input(size_t position) const;
  /// Whether every input that a run needs is there.
  bool has_inputs() const;

  void run();

  /// Whether there was a run, and the last one succeeded.
  bool has_outputs() const { return has_outputs_; }
  /// Of the last run. The next one writes into the same memory, if the shape stays.
  const Array& output(size_t position) const;

 private:
  void check_input(size_t position, DType dtype, const Shape& shape) const;

  Session session_;
  std::vector<Array> inputs_;
  std::vector<Array> own_inputs_;
  std::vector<Array> outputs_;
  std::vector<Array> bound_outputs_;
  std::vector<Array> spare_outputs_;
  bool has_outputs_ = false;
};

}  // namespace tercel
