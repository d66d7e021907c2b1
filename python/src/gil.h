#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace tercel::python {

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  // Before 3.14, an interpreter that is exiting ends a daemon thread here by unwinding its stack,
  // which would abort the process. Later ones park the thread, and so do we.
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      for (;;) pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Lets other Python threads run while `work`, which touches no Python object, does.
template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace tercel::python
