#include "core/elements.h"

#include "core/fail.h"

namespace tercel {

void refuse_arithmetic(DType dtype) {
  fail(ErrorCode::bad_input, "there is no arithmetic on {}", dtype);
}

}  // namespace tercel
