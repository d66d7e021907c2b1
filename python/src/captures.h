#pragma once

#include <unordered_set>
#include <vector>

#include "tercel/tensor.h"
#include "values.h"

namespace tercel::python {

/// The `tercel.Tensor` objects from outside that a function used while it was traced. Once one is
/// gone or has been assigned to, the function would see another value, and the trace is stale.
class Captures {
 public:
  /// Fills `captures` with what this thread uses, for as long as it exists.
  class Watch {
   public:
    explicit Watch(Captures& captures);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    static void note_made(nb::handle object);
    static void note_used(nb::handle object, const Tensor& tensor);

   private:
    Captures& captures_;
    Watch* outer_;
    std::unordered_set<const PyObject*> seen_;
  };

  bool are_unchanged() const;
  /// Tells a trace around this one, of which it becomes a part.
  void pass_on() const;

 private:
  struct Capture {
    nb::weakref object;
    Tensor tensor;
  };

  std::vector<Capture> captures_;
};

}  // namespace tercel::python
