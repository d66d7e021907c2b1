#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tensor/devices.h"
#include "tercel/compile.h"

namespace tercel {

/// What a function does besides turning arguments into results, noted while it is traced.
class Tracing {
 public:
  /// Something to do again at each call, which gives the value of `stand_in` if there is one.
  struct Action {
    std::function<Tensor()> perform;
    Tensor stand_in;
  };
  struct Assignment {
    Variable variable;
    Tensor value;
  };
  /// A flag that steered the function, such as a module's mode. The trace holds for that value.
  struct Condition {
    std::shared_ptr<const bool> flag;
    bool value;
  };
  /// The device that a variable was on. The trace holds while it is there.
  struct Residence {
    std::shared_ptr<const Tensor> value;
    DeviceNumber device;

    bool holds() const { return life_of(*value).device == device; }
  };

  Tracing();
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing();

  /// This thread's, if any.
  static Tracing* current();

  Tensor read(const Variable& variable);
  void write(const Variable& variable, const Tensor& value);
  bool has_used(const Variable& variable) const {
    return use_indices_.contains(variable.value_.get());
  }
  void repeat(Action action) { actions_.push_back(std::move(action)); }

  void read(const std::shared_ptr<bool>& flag);
  void write(const std::shared_ptr<bool>& flag, bool value);
  const std::vector<Condition>& conditions() const { return conditions_; }

  /// Notes a generator that the function made. Its draws are then the same at each call.
  void add_local(const std::shared_ptr<const void>& generator) { locals_.emplace_back(generator); }
  bool is_local(const std::shared_ptr<const void>& generator) const;

  /// Once the function has returned: all its actions, and the assignments that anyone could see.
  std::vector<Action> finish(std::vector<Assignment>& assignments,
                             std::vector<Residence>& residences) &&;

 private:
  struct Use {
    Variable variable;
    Tensor first;  ///< The stand-in for its value before the call, if that is read.
    Tensor last;
  };

  Use& use_of(const Variable& variable);

  std::vector<Use> uses_;
  std::unordered_map<const Tensor*, size_t> use_indices_;
  std::vector<Action> actions_;
  std::vector<Condition> conditions_;
  std::unordered_set<std::shared_ptr<bool>> known_flags_;
  std::vector<std::weak_ptr<const void>> locals_;
};

}  // namespace tercel
