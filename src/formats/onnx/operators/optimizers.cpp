// The domain ai.onnx.preview.training.

#include <array>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

/// What an optimizer knows of one parameter.
template <int States>
struct Update {
  Tensor rate;   ///< float64, without axes
  Tensor steps;  ///< Likewise: how many came before.
  Tensor value;
  Tensor gradient;  ///< With that of the regularization.
  std::array<Tensor, States> states;

  Tensor moved(const Tensor& by_rate, const Tensor& direction) const {
    return value - cast(by_rate, value.dtype()) * direction;
  }
};

/// The operands are the rate and the step count, then all parameters, all gradients and all of each
/// state. The results are laid out in the same way, without the gradients.
template <int States, std::array<Tensor, States + 1> (*rule)(const Call&, const Update<States>&)>
std::vector<Tensor> optimizer(const Call& call) {
  const int count = (call.input_count() - 2) / (States + 2);
  require(count > 0 && call.input_count() == 2 + count * (States + 2),
          "it takes 2 operands and {} for each parameter, not {}", States + 2, call.input_count());
  const auto number = [&](int index) { return cast(reshape(call.input(index), {}), DType::f64); };
  std::vector<Tensor> results(count * (States + 1));
  for (int i = 0; i < count; ++i) {
    const auto operand = [&](int list) { return call.input(2 + list * count + i); };
    Update<States> update{number(0), number(1), operand(0),
                          operand(1) + call.attribute("norm_coefficient", 0.0F) * operand(0)};
    for (int state = 0; state < States; ++state) update.states[state] = operand(2 + state);
    for (int list = 0; const Tensor& result : rule(call, update))
      results[list++ * count + i] = result;
  }
  return results;
}

std::array<Tensor, 2> adagrad(const Call& call, const Update<1>& u) {
  const Tensor squares = u.states[0] + u.gradient * u.gradient;
  const Tensor rate = u.rate / (1 + u.steps * call.attribute("decay_factor", 0.0F));
  return {u.moved(rate, u.gradient / (sqrt(squares) + call.attribute("epsilon", 1e-6F))), squares};
}

std::array<Tensor, 3> adam(const Call& call, const Update<2>& u) {
  const double alpha = call.attribute("alpha", 0.9F);
  const double beta = call.attribute("beta", 0.999F);
  const Tensor mean = alpha * u.states[0] + (1 - alpha) * u.gradient;
  const Tensor squares = beta * u.states[1] + (1 - beta) * u.gradient * u.gradient;
  const Tensor correction = sqrt(1 - pow(beta, u.steps)) / (1 - pow(alpha, u.steps));
  const Tensor value = u.moved(u.rate * where(greater(u.steps, 0), correction, 1),
                               mean / (sqrt(squares) + call.attribute("epsilon", 1e-6F)));
  return {(1.0 - call.attribute("norm_coefficient_post", 0.0F)) * value, mean, squares};
}

std::array<Tensor, 2> momentum(const Call& call, const Update<1>& u) {
  const float alpha = call.attribute<float>("alpha");
  const Tensor share = where(greater(u.steps, 0), call.attribute<float>("beta"), 1);
  const Tensor velocity = alpha * u.states[0] + cast(share, u.value.dtype()) * u.gradient;
  const bool looks_ahead = choice<bool>(call, "mode", {{"standard", false}, {"nesterov", true}});
  return {u.moved(u.rate, looks_ahead ? u.gradient + alpha * velocity : velocity), velocity};
}

}  // namespace

std::vector<TitledFamily> training_families() {
  return {{"Optimizers",
           {
               {"Adagrad", optimizer<1, adagrad>},
               {"Adam", optimizer<2, adam>},
               {"Momentum", optimizer<1, momentum>},
           }}};
}

}  // namespace tercel::onnx
