#include "ops/activations.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"

namespace tercel::tensorflow {
namespace {

Tensor relu6(const Tensor& x) { return clip(x, 0, 6); }
Tensor leaky(const Call& call) { return leaky_relu(call.input(0), call.attribute("alpha", 0.2F)); }
Tensor elu(const Tensor& x) { return ops::elu(x, 1); }
Tensor probabilities(const Tensor& x) { return softmax(x, -1); }
Tensor log_probabilities(const Tensor& x) { return log_softmax(x, -1); }

}  // namespace

Family activation_operators() {
  return {
      {"Elu", unary<elu>},
      {"LeakyRelu", leaky},
      {"LogSoftmax", unary<log_probabilities>},
      {"Relu", unary<relu>},
      {"Relu6", unary<relu6>},
      {"Selu", unary<ops::selu>},
      {"Sigmoid", unary<sigmoid>},
      {"Softmax", unary<probabilities>},
      {"Softplus", unary<ops::softplus>},
      {"Softsign", unary<ops::softsign>},
      {"Tanh", unary<tanh>},
      {"_Gelu", unary<gelu>},
  };
}

}  // namespace tercel::tensorflow
