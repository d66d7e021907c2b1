#pragma once

#include <vector>

#include "program/call.h"

namespace tercel::tensorflow {

/// A TensorList or a TensorArray.
///
/// One that was made of a tensor's rows is that tensor, so a loop's plan can take a row from it.
/// Any other is a sequence: a header, and then the items as far as they have been set.
class TensorList {
 public:
  TensorList(const Call& call, LazyValue value);

  /// `element_shape` has -1 for what is not known, and is just -1 if nothing is.
  static TensorList reserved(const Call& call, int64_t length, const Tensor& element_shape);

  const LazyValue& value() const { return value_; }
  int64_t length() const;

  /// Items that were never set are zeros, of the shape that the others have or that is declared.
  Tensor item(const Tensor& index, DType dtype, const Tensor& element_shape) const;
  Tensor stacked(DType dtype, const Tensor& element_shape) const;
  /// Those that have been set, whatever their shapes. Throws if there is a gap.
  std::vector<Tensor> items() const;

  /// It grows if the index is past its end.
  TensorList with_item(int64_t index, const Tensor& item) const;
  TensorList resized(int64_t length) const;

 private:
  Integers header() const;
  /// The same list as a sequence.
  Sequence sequence() const;
  Tensor zeros(DType dtype, const Tensor& element_shape) const;

  const Call* call_;
  LazyValue value_;
};

}  // namespace tercel::tensorflow
