#include "forks.h"

#include <chrono>
#include <thread>

#include "values.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

// The GIL guards these.
int waiting_forks = 0;
int calls = 0;

thread_local int own_calls = 0;

void let_others_run() {
  without_gil([] { std::this_thread::sleep_for(std::chrono::microseconds(100)); });
}

void before_fork() {
  ++waiting_forks;
  while (calls > own_calls) let_others_run();
}

}  // namespace

void register_fork_hooks() {
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a = nb::cpp_function(before_fork),
      "after_in_parent"_a = nb::cpp_function([] { --waiting_forks; }),
      "after_in_child"_a = nb::cpp_function([] { waiting_forks = 0; }));
}

SessionCall::SessionCall() {
  // A fork goes first, unless it is waiting for this very thread.
  while (waiting_forks > 0 && own_calls == 0) let_others_run();
  ++calls;
  ++own_calls;
}

SessionCall::~SessionCall() {
  --calls;
  --own_calls;
}

}  // namespace tercel::python
