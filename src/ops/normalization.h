#pragma once

// Channels are axis 1, and each list of parameters has one entry for each channel.

#include "tercel/functions.h"

namespace tercel::ops {

/// x * scale + shift, channel by channel.
Tensor scale_channels(const Tensor& x, const Tensor& scale, const Tensor& shift);

Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& mean,
                  const Tensor& variance, double epsilon);

/// Normalizes each of `groups` runs of channels, over all positions of one item of the batch.
Tensor group_norm(const Tensor& x, int64_t groups, double epsilon);

/// x / (bias + alpha * the mean of x^2 over `size` neighbouring channels)^beta.
Tensor local_response_norm(const Tensor& x, int64_t size, double alpha, double beta, double bias);

/// The mean squared distance from the mean. The axes stay, with extent 1.
Tensor variance(const Tensor& x, const Axes& axes);

/// The two halves of a `p`-norm: |x|^p before the sum, and the `p`-th root after it.
Tensor magnitude_power(const Tensor& x, double p);
Tensor root(const Tensor& x, double p);

/// The `p`-norm over some axes.
Tensor norm(const Tensor& x, double p, const Axes& axes, bool keepdims);

}  // namespace tercel::ops
