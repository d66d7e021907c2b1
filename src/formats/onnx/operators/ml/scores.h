#pragma once

// What classifiers and regressors share: rows of features go in, and rows of scores come out.

#include "program/call.h"

namespace tercel::onnx {

/// [rows, features]. A list is one row.
Tensor as_rows(const Tensor& x);

/// The same of the first operand, in float32.
Tensor float_rows(const Call& call);

/// `values` as a constant matrix with that many rows.
Tensor matrix_of(const Floats& values, int64_t rows);

/// In the order of TreeEnsemble's codes.
enum class Transform : uint8_t { none, softmax, logistic, softmax_zero, probit };

/// The attribute "post_transform".
Transform transform_of(const Call& call);

Tensor transformed(const Tensor& scores, Transform transform);

/// The final scores of two classes, from a column of the second one's. Unless the transform takes
/// margins, `complements` makes the first one's 1 - score in place of -score.
Tensor score_pairs(const Tensor& second, Transform transform, bool complements);

/// The position of the first highest score in each row.
Tensor best_classes(const Tensor& scores);

/// 1 for each of a column of scores that is above `threshold`, and else 0.
Tensor classes_above(const Tensor& scores, double threshold);

/// The constant list of strings or int64.
Tensor class_labels(const Call& call);

}  // namespace tercel::onnx
