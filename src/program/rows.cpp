#include "program/rows.h"

#include "core/fail.h"
#include "tercel/functions.h"

namespace tercel {

Rows::Rows(const Call& call, const Tensor& whole)
    : call_(call), whole_(whole), elements_(call.keeps_history() ? Array() : call.compute(whole)) {}

Tensor Rows::operator[](int64_t position) const {
  if (call_.keeps_history()) return squeeze(slice(whole_, 0, position, 1), 0);
  const Shape& shape = whole_.shape();
  const int64_t bytes = elements_.byte_size() / shape[0];
  return call_.result(Array::copy_of(whole_.dtype(), shape.range(1, shape.size()),
                                     elements_.bytes().subspan(position * bytes, bytes)));
}

void Stack::add(const Tensor& row) {
  if (count_++ == 0) {
    dtype_ = row.dtype();
    row_shape_ = row.shape();
  }
  require(row.dtype() == dtype_ && row.shape() == row_shape_,
          "round {} gives {}{} where the first gave {}{}", count_ - 1, row.dtype(), row.shape(),
          dtype_, row_shape_);
  if (call_.keeps_history()) {
    rows_.push_back(expand_dims(row, 0));
  } else {
    const Array elements = call_.compute(row);
    bytes_.insert(bytes_.end(), elements.bytes().begin(), elements.bytes().end());
  }
}

Tensor Stack::finish() const {
  if (call_.keeps_history()) return concat(rows_, 0);
  Shape shape = row_shape_;
  shape.insert(0, count_);
  return call_.result(Array::copy_of(dtype_, shape, bytes_));
}

}  // namespace tercel
