#pragma once

#include <cstdint>

namespace tercel {

/// How often this thread has called `operator new`.
int64_t allocation_count();

}  // namespace tercel
