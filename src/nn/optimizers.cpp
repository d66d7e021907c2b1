#include "tercel/optimizers.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/labels.h"
#include "graph/tracking.h"
#include "ops/axes.h"
#include "ops/precision.h"
#include "tercel/evaluate.h"
#include "tercel/grad.h"

namespace tercel::optim {
namespace {

double checked(double value, std::string_view name, double limit = HUGE_VAL) {
  require(value >= 0 && value < limit, "{} must be in [0, {}), not {}", name, limit, value);
  return value;
}

std::string_view device_for(const std::vector<Variable>& parameters) {
  require(!parameters.empty(), "an optimizer needs at least one parameter");
  return parameters[0].device();
}

Tensor rate_tensor(double rate, std::string_view device) {
  return adopt(Array::scalar(DType::f64, checked(rate, "the learning rate")), device);
}

}  // namespace

std::vector<Variable> variables(std::span<const Tensor> tensors) {
  return std::vector<Variable>(tensors.begin(), tensors.end());
}

std::vector<Tensor> clip_gradient_norm(std::span<const Tensor> gradients, double most) {
  Tensor squares = scalar(DType::f64, 0);
  for (const Tensor& gradient : gradients) {
    if (!gradient) continue;
    const Tensor wide = ops::widened(gradient);
    squares = squares + cast(sum(wide * wide, axis_range(0, wide.rank())), DType::f64);
  }
  require(most >= 0, "a norm cannot be at most {}", most);
  const Tensor factor = minimum(most / (sqrt(squares) + 1e-6), 1);
  std::vector<Tensor> clipped;
  for (const Tensor& gradient : gradients) {
    clipped.push_back(gradient ? gradient * cast(factor, gradient.dtype()) : Tensor());
  }
  return clipped;
}

Optimizer::Optimizer(std::vector<Variable> parameters, double learning_rate,
                     const std::vector<std::string>& moments)
    : parameters_(std::move(parameters)),
      rate_(rate_tensor(learning_rate, device_for(parameters_))),
      steps_(adopt(Array::zeros(DType::f64, {std::ssize(parameters_)}), device_for(parameters_))) {
  state_.add_buffer("learning_rate", rate_);
  state_.add_buffer("steps", steps_);
  for (const Variable& parameter : parameters_) {
    const Tensor value = parameter.get();
    const size_t index = moments_.size();
    require(is_float(value.dtype()), "parameter {} is {}, which cannot be trained", index,
            type_label(value));
    require(std::ranges::count(parameters_, parameter) == 1, "parameter {} is listed twice", index);
    const DType dtype = is_narrow_float(value.dtype()) ? DType::f32 : value.dtype();
    const auto holder = state_.add<nn::Module>(std::to_string(index));
    moments_.emplace_back();
    for (const std::string& name : moments) {
      const Variable moment(adopt(Array::zeros(dtype, value.shape()), device_of(value)));
      moments_.back().push_back(holder->add_buffer(name, moment));
    }
  }
}

std::vector<Tensor> Optimizer::parameters() const {
  std::vector<Tensor> values;
  std::ranges::transform(parameters_, std::back_inserter(values), &Variable::get);
  return values;
}

double Optimizer::learning_rate() const { return elements_of(rate_.get()).to_doubles()[0]; }

void Optimizer::set_learning_rate(double rate) const {
  rate_.set(rate_tensor(rate, device_for(parameters_)));
}

void Optimizer::step(std::span<const Tensor> gradients) const { step(gradients, {}); }

Tensor Optimizer::minimize(const Tensor& loss) const {
  require(loss.size() == 1, "a loss is one number, not {}", type_label(loss));
  std::vector<Tensor> gradients;
  {
    const Deferral one_plan;
    gradients = grad(loss, parameters());
  }
  require(std::ranges::any_of(gradients, &Tensor::operator bool),
          "the loss does not depend on the present value of any parameter");
  step(gradients, {loss});
  return loss;
}

// No variable is set before all the values are computed, so a step that fails changes nothing.
void Optimizer::step(std::span<const Tensor> gradients, std::vector<Tensor> results) const {
  require(gradients.size() == parameters_.size(), "{} gradients do not fit {} parameters",
          gradients.size(), parameters_.size());
  // The state follows parameters that have moved.
  for (const Variable& shared : {rate_, steps_}) {
    shared.move_to(device_for(parameters_));
  }
  std::vector<Variable> targets;
  const auto assign = [&](const Variable& target, const Tensor& value) {
    targets.push_back(target);
    results.push_back(detach(cast(value, target.get().dtype())));
  };
  {
    const Deferral one_plan;
    std::vector<double> moves;
    for (const Tensor& gradient : gradients) moves.push_back(gradient ? 1 : 0);
    const Tensor steps = steps_.get() + constant(Array::of({std::ssize(moves)}, moves));
    assign(steps_, steps);
    const std::vector<Tensor> shared = factors(rate_.get(), steps);

    // Last first, as the backward pass reaches them, so that what they need is still in cache.
    for (size_t i = parameters_.size(); i-- > 0;) {
      if (!gradients[i]) continue;
      const Tensor value = parameters_[i].get();
      require(gradients[i].dtype() == value.dtype() && gradients[i].shape() == value.shape(),
              "gradient {} is {}, but its parameter is {}", i, type_label(gradients[i]),
              type_label(value));
      const std::string_view device = parameters_[i].device();
      for (const Variable& moment : moments_[i]) moment.move_to(device);
      Values values{ops::widened(value)};
      std::ranges::transform(moments_[i], std::back_inserter(values.moments), &Variable::get);
      std::vector<Tensor> own;
      for (const Tensor& factor : shared) {
        const Tensor list = to_device(cast(factor, values.parameter.dtype()), device);
        own.push_back(list.rank() == 0 ? list : ops::select(list, 0, static_cast<int64_t>(i)));
      }
      values = updated(values, ops::widened(to_device(gradients[i], device)), own);
      assign(parameters_[i], values.parameter);
      for (size_t m = 0; m < moments_[i].size(); ++m) assign(moments_[i][m], values.moments[m]);
    }
  }
  if (!is_tracing()) compute(results);
  const size_t first = results.size() - targets.size();
  for (size_t i = 0; i < targets.size(); ++i) targets[i].set(results[first + i]);
}

SGD::SGD(std::vector<Variable> parameters, const SgdOptions& options)
    : Optimizer(std::move(parameters), options.learning_rate,
                std::vector<std::string>(options.momentum != 0 ? 1 : 0, "momentum_buffer")),
      options_(options) {
  checked(options.momentum, "the momentum");
  checked(options.weight_decay, "the weight decay");
  require(!options.nesterov || options.momentum > 0, "Nesterov's method needs a momentum");
}

std::vector<Tensor> SGD::factors(const Tensor& rate, const Tensor& /*steps*/) const {
  return {-rate};
}

Optimizer::Values SGD::updated(const Values& values, const Tensor& gradient,
                               std::span<const Tensor> factors) const {
  const Tensor& x = values.parameter;
  const Tensor g = options_.weight_decay != 0 ? gradient + x * options_.weight_decay : gradient;
  if (values.moments.empty()) return {x + g * factors[0]};
  const Tensor velocity = values.moments[0] * options_.momentum + g;
  const Tensor direction = options_.nesterov ? g + velocity * options_.momentum : velocity;
  return {x + direction * factors[0], {velocity}};
}

Adam::Adam(std::vector<Variable> parameters, const AdamOptions& options, bool decouples_decay)
    : Optimizer(std::move(parameters), options.learning_rate, {"exp_avg", "exp_avg_sq"}),
      options_(options),
      decouples_decay_(decouples_decay),
      decay_(
          checked(options.weight_decay.value_or(decouples_decay ? 0.01 : 0), "the weight decay")) {
  checked(options.beta1, "the first beta", 1);
  checked(options.beta2, "the second beta", 1);
  checked(options.epsilon, "epsilon");
}

// The second correction moves from the denominator into these, which saves a division an element.
std::vector<Tensor> Adam::factors(const Tensor& rate, const Tensor& steps) const {
  const Tensor root = sqrt(1 - pow(options_.beta2, steps));
  return {rate * root / (1 - pow(options_.beta1, steps)), root * options_.epsilon,
          1 - rate * decay_};
}

Optimizer::Values Adam::updated(const Values& values, const Tensor& gradient,
                                std::span<const Tensor> factors) const {
  const Tensor& step_size = factors[0];
  const Tensor& epsilon = factors[1];
  const Tensor& shrinkage = factors[2];
  Tensor x = values.parameter;
  const Tensor g = decay_ != 0 && !decouples_decay_ ? gradient + x * decay_ : gradient;
  if (decay_ != 0 && decouples_decay_) x = x * shrinkage;
  const Tensor average = values.moments[0] * options_.beta1 + g * (1 - options_.beta1);
  const Tensor square = values.moments[1] * options_.beta2 + g * g * (1 - options_.beta2);
  return {x - average * step_size / (sqrt(square) + epsilon), {average, square}};
}

}  // namespace tercel::optim
