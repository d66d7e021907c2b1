#pragma once

// The functions of neural networks, with PyTorch's layouts and defaults. A weight, a bias or a mask
// that has a default may be left out. Images are [batch, channels, spatial...], and convolutions
// and pools also take one without the batch axis.

#include <cstdint>
#include <optional>

#include "tercel/creation.h"
#include "tercel/functions.h"

namespace tercel::nn {

// Layers

/// x @ weight^T + bias, with a `weight` of [outputs, inputs].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// Rows of `weight`. No gradient flows into the row `padding_index`.
Tensor embedding(const Tensor& indices, const Tensor& weight,
                 std::optional<int64_t> padding_index = {});

/// Zeroes each element with the probability `ratio`, and scales the others to keep the mean.
Tensor dropout(const Tensor& x, double ratio, const Generator& generator = default_generator());

struct AttentionOptions {
  /// Booleans, true where a query may see a key, or else floats that are added to the scores.
  Tensor mask = {};
  bool causal = false;
  std::optional<double> scale = {};  ///< 1 / sqrt(features) unless given.
  double dropout = 0;
};

/// Over [..., positions, features]. A query that may see no key gives zeros.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options = {});

// Windows. Each list has one entry for each spatial axis, or one for all.

struct ConvOptions {
  Shape stride = {1};
  Shape padding = {0};
  Shape dilation = {1};
  int64_t groups = 1;
  /// In place of `padding`, as much as gives ceil(extent / stride) outputs.
  bool same = false;
  /// Of a transposed convolution: more outputs at the end of each axis.
  Shape output_padding = {0};
};

/// `weight` is [outputs, channels / groups, window...].
Tensor convolution(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                   const ConvOptions& options = {});
/// `weight` is [channels, outputs / groups, window...].
Tensor transposed_convolution(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                              const ConvOptions& options = {});

struct PoolOptions {
  Shape stride = {};  ///< The window's size unless given.
  Shape padding = {0};
  Shape dilation = {1};
  bool ceil_mode = false;      ///< A last window may hang over the edge.
  bool counts_padding = true;  ///< In what an average divides by.
};

/// These have an entry in `size` for each spatial axis.
Tensor max_pool(const Tensor& x, const Shape& size, const PoolOptions& options = {});
Tensor average_pool(const Tensor& x, const Shape& size, const PoolOptions& options = {});
/// Here `size` is that of the result.
Tensor adaptive_max_pool(const Tensor& x, const Shape& size);
Tensor adaptive_average_pool(const Tensor& x, const Shape& size);

// Normalization

/// Over the last axes of `x`, which have that `shape`.
Tensor layer_norm(const Tensor& x, const Shape& shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double epsilon = 1e-5);
/// The default epsilon is the spacing of the type at 1, and float32's for a narrower one.
Tensor rms_norm(const Tensor& x, const Shape& shape, const Tensor& weight = {},
                std::optional<double> epsilon = {});
Tensor group_norm(const Tensor& x, int64_t groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double epsilon = 1e-5);

/// One value of each for each channel.
struct Moments {
  Tensor mean;
  Tensor variance;
};

/// Over the batch and the spatial axes. The variance is divided by the count, not by one less.
Moments batch_moments(const Tensor& x);
Tensor batch_norm(const Tensor& x, const Moments& moments, const Tensor& weight = {},
                  const Tensor& bias = {}, double epsilon = 1e-5);

// Activations. The others, and softmax, are in tercel/functions.h.

Tensor elu(const Tensor& x, double alpha = 1);
Tensor softplus(const Tensor& x);
Tensor log_sigmoid(const Tensor& x);
Tensor hard_sigmoid(const Tensor& x);
Tensor mish(const Tensor& x);

// Losses

enum class Reduction : uint8_t { mean, sum, none };

struct ClassOptions {
  Reduction reduction = Reduction::mean;
  Tensor weight = {};  ///< For each class.
  int64_t ignore_index = -100;
  double label_smoothing = 0;
};

/// The scores are [batch, classes, ...] or [classes]. `target` holds classes, or else
/// probabilities, in the shape of the scores.
Tensor cross_entropy(const Tensor& logits, const Tensor& target, const ClassOptions& options = {});
Tensor nll_loss(const Tensor& log_probabilities, const Tensor& target,
                const ClassOptions& options = {});

/// Here `target` has the shape of `x`, since broadcasting the two is nearly always a mistake.
Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean);
Tensor l1_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean);
Tensor huber_loss(const Tensor& x, const Tensor& target, Reduction reduction = Reduction::mean,
                  double delta = 1);
Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target,
                                        Reduction reduction = Reduction::mean,
                                        const Tensor& weight = {},
                                        const Tensor& positive_weight = {});

}  // namespace tercel::nn
