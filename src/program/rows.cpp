#include "program/rows.h"

#include "core/fail.h"

namespace tercel {

Array row_of(const Array& array, int64_t position) {
  const Shape& shape = array.shape();
  const int64_t bytes = array.byte_size() / shape[0];
  return Array::copy_of(array.dtype(), shape.range(1, shape.size()),
                        array.bytes().subspan(position * bytes, bytes));
}

void Stack::add(const Array& row) {
  if (count_++ == 0) {
    dtype_ = row.dtype();
    row_shape_ = row.shape();
  }
  require(row.dtype() == dtype_ && row.shape() == row_shape_,
          "round {} gives {}{} where the first gave {}{}", count_ - 1, row.dtype(), row.shape(),
          dtype_, row_shape_);
  bytes_.insert(bytes_.end(), row.bytes().begin(), row.bytes().end());
}

Array Stack::finish() && {
  Shape shape{count_};
  for (const int64_t extent : row_shape_) shape.push_back(extent);
  return Array::copy_of(dtype_, shape, bytes_);
}

}  // namespace tercel
