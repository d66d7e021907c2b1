#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace tercel::python {

/// For `work` that may wait for the GIL. Before 3.14, an interpreter that is exiting ends a daemon
/// thread there by unwinding its stack, which would abort the process. Later ones park the thread,
/// and so do we.
template <class Work>
auto parking_at_exit(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  ~ReleasedGil() {
    parking_at_exit([&] { PyEval_RestoreThread(thread_); });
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

/// For a callback from the library, on any thread.
class HeldGil {
 public:
  HeldGil() = default;
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = parking_at_exit(PyGILState_Ensure);
};

/// Calls a user's function from inside the library.
inline nanobind::object call_back(nanobind::handle function, const nanobind::tuple& arguments,
                                  nanobind::handle keywords = {}) {
  PyObject* result = parking_at_exit(
      [&] { return PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr()); });
  if (!result) throw nanobind::python_error();
  return nanobind::steal(result);
}

}  // namespace tercel::python
