#pragma once

#include "tercel/evaluate.h"
#include "tercel/modes.h"

namespace tercel {

struct ThreadState {
  Modes modes;
  TensorStats stats;
};

inline thread_local constinit ThreadState this_thread;

}  // namespace tercel
