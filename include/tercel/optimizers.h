#pragma once

// Optimizers that follow PyTorch's step for step. The count of steps and the learning rate are
// variables, so one plan serves every step, and a compiled function sees a new rate.

#include <span>
#include <string>
#include <vector>

#include "tercel/nn.h"

namespace tercel::optim {

/// A variable for each of some tensors, such as an imported model's weights.
std::vector<Variable> variables(std::span<const Tensor> tensors);

/// The gradients, scaled down if need be so that together they have at most that Euclidean norm.
std::vector<Tensor> clip_gradient_norm(std::span<const Tensor> gradients, double most);

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// The parameters' present values, which are the sources for `grad`.
  std::vector<Tensor> parameters() const;

  /// Moves each parameter that has a gradient, and computes them all in one plan.
  void step(std::span<const Tensor> gradients) const;
  /// A step down the gradient of `loss`. It gives `loss`, which that plan computes too.
  Tensor minimize(const Tensor& loss) const;

  double learning_rate() const;
  void set_learning_rate(double rate) const;

  /// What it takes to go on later: "learning_rate", "steps", and moments such as "0.exp_avg".
  NamedTensors state() const { return state_.state(); }
  void load_state(const NamedTensors& state) const { state_.load_state(state); }

 protected:
  /// Each parameter gets a moment of each of those names, which starts at zero.
  Optimizer(std::vector<Variable> parameters, double learning_rate,
            const std::vector<std::string>& moments);

  /// One parameter and its moments, in float32 or float64.
  struct Values {
    Tensor parameter;
    std::vector<Tensor> moments;
  };

 private:
  /// The numbers that `updated` needs in this step, in float64. `rate` has no axes, and `steps`
  /// counts the steps of each parameter, this one included. Each result is shaped as one of them.
  virtual std::vector<Tensor> factors(const Tensor& rate, const Tensor& steps) const = 0;
  virtual Values updated(const Values& values, const Tensor& gradient,
                         std::span<const Tensor> factors) const = 0;

  void step(std::span<const Tensor> gradients, std::vector<Tensor> results) const;

  std::vector<Variable> parameters_;
  std::vector<std::vector<Variable>> moments_;
  nn::Module state_;
  Variable rate_;
  Variable steps_;
};

struct SgdOptions {
  double learning_rate = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

class SGD : public Optimizer {
 public:
  explicit SGD(std::vector<Variable> parameters, const SgdOptions& options = {});

 private:
  std::vector<Tensor> factors(const Tensor& rate, const Tensor& steps) const override;
  Values updated(const Values& values, const Tensor& gradient,
                 std::span<const Tensor> factors) const override;

  SgdOptions options_;
};

struct AdamOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  std::optional<double> weight_decay = {};  ///< 0 for Adam and 0.01 for AdamW, unless given.
};

/// Its weight decay is added to the gradient.
class Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Variable> parameters, const AdamOptions& options = {})
      : Adam(std::move(parameters), options, false) {}

 protected:
  Adam(std::vector<Variable> parameters, const AdamOptions& options, bool decouples_decay);

 private:
  std::vector<Tensor> factors(const Tensor& rate, const Tensor& steps) const override;
  Values updated(const Values& values, const Tensor& gradient,
                 std::span<const Tensor> factors) const override;

  AdamOptions options_;
  bool decouples_decay_;
  double decay_;
};

/// Its weight decay shrinks the parameters directly.
class AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Variable> parameters, const AdamOptions& options = {})
      : Adam(std::move(parameters), options, true) {}
};

}  // namespace tercel::optim
