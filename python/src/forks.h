#pragma once

// `fork` waits for threads that make a plan or hold a session's state, and `os.fork` would do that
// with the GIL. But such a thread needs the GIL to call a user's operator or a signal's handler. So
// `os.fork` first waits for those calls without it.

#include "gil.h"

namespace tercel::python {

void register_fork_hooks();

/// While one exists, `os.fork` in another thread waits. It is made and dropped with the GIL.
class SessionCall {
 public:
  SessionCall();
  SessionCall(const SessionCall&) = delete;
  SessionCall& operator=(const SessionCall&) = delete;
  ~SessionCall();
};

/// `without_gil`, for `work` that may plan or run a model.
template <class Work>
auto in_session(const Work& work) {
  const SessionCall call;
  return without_gil(work);
}

}  // namespace tercel::python
