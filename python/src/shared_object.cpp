#include "shared_object.h"

#include <atomic>

namespace tercel::python {
namespace {

// To wait for the GIL under one of the library's locks could deadlock, and releasing an object runs
// any code. So dropped ones wait in a list for the interpreter.
struct Held {
  nb::handle object;
  Held* next = nullptr;
};

std::atomic<Held*> dropped = nullptr;

int release_dropped(void*) {
  for (Held* next = dropped.exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Held> held(next);
    next = held->next;
    held->object.dec_ref();
  }
  return 0;
}

void drop(Held* held) {
  Held* head = dropped.load();
  do {
    held->next = head;
  } while (!dropped.compare_exchange_weak(head, held));
  if (head == nullptr && nb::is_alive()) Py_AddPendingCall(release_dropped, nullptr);
}

}  // namespace

SharedObject share(nb::handle object) {
  // Only the main thread runs pending calls, and it may be waiting for this one.
  release_dropped(nullptr);
  const std::shared_ptr<Held> held(new Held{object.inc_ref()}, drop);
  return {held, &held->object};
}

}  // namespace tercel::python
