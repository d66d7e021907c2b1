#pragma once

// Distributions over `random_bits`. The same key gives the same numbers, so each use needs its own.

#include "tercel/functions.h"

namespace tercel::ops {

/// A seed that differs from process to process.
uint64_t process_seed();

/// The elements of a key.
Array random_key(uint64_t seed, uint64_t draw);

/// Floats in [0, 1), evenly spaced as finely as `dtype` holds them all.
Tensor uniform(const Tensor& key, DType dtype, const Shape& shape);

/// Floats with mean 0 and variance 1.
Tensor normal(const Tensor& key, DType dtype, const Shape& shape);

/// Booleans, each true with its probability.
Tensor bernoulli(const Tensor& key, const Tensor& probabilities);

/// [batch, count] int64 classes, drawn with the probabilities that are the softmax of `logits`
/// [batch, classes].
Tensor categorical(const Tensor& key, const Tensor& logits, int64_t count);

struct Dropped {
  Tensor result;
  Tensor kept;
};

/// Zeroes each element with the probability `ratio`, and scales the others to keep the mean.
Dropped dropout(const Tensor& key, const Tensor& x, double ratio);

}  // namespace tercel::ops
