// Gradients and compiled functions. They call back into Python on the caller's thread.

#include <algorithm>
#include <functional>

#include "bindings.h"
#include "captures.h"
#include "define.h"
#include "gil.h"
#include "tercel/compile.h"
#include "tercel/grad.h"
#include "tree.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* grad_doc = R"(The gradient of `y` with respect to each of `sources`.

`sources` is a tensor, or lists, tuples and dicts of them, and the result has the same form, with
None where no path leads to `y`. `seed` is the gradient at `y`; without one it is all ones.

It follows history that is not yet computed, or was made inside `record()`, and raises if history
that was dropped may have led to a source.)";

constexpr const char* apply_doc = R"(`function` of each element of `x`, as one kernel in any mode.

It is traced with a tensor, and may use only elementwise operations.)";

nb::object gradients(Any y, Any sources, Any seed) {
  if (!is_tensor(y)) refuse_type(y, "y", "a tensor");
  const Tensor result = handle_of(y);
  // No path could lead from a new copy of an array.
  const Tree tree(sources, Tree::NumpyArrays::are_other_leaves);
  tree.expect_only_tensors("sources");
  Tensor start;
  if (number_in(seed)) {
    start = xp::full(result.shape(), as_number(seed, "seed"), result.dtype());
  } else {
    start = as_optional_tensor(seed, "seed");
  }
  return rebuild(tree.outline, grad(result, tree.tensors, start));
}

nb::tuple value_and_gradients(Any function, Any arguments) {
  const Tree tree(arguments);
  tree.expect_only_tensors("what is differentiated by");
  const auto call = [&](std::span<const Tensor> tensors) {
    const nb::object value = call_back(function, nb::make_tuple(rebuild(tree.outline, tensors)));
    if (!is_tensor(value)) refuse_type(value, "the function's value", "a tensor");
    return handle_of(value);
  };
  const ValueAndGrad result = value_and_grad(call, tree.tensors);
  return nb::make_tuple(to_python(result.value), rebuild(tree.outline, result.gradients));
}

/// What a call with one signature has learnt: a `Replay`, and the outlines of its results. They
/// are kept in a Python list, where the garbage collector sees them.
class Trace {
 public:
  Trace(Any function, const Tree& arguments, nb::dict& traces)
      : function_(function), arguments_(arguments), entry_(find(traces)) {}

  nb::object run() {
    const Replay& replay = replay_in(entry_);
    const std::vector<Tensor> results = without_gil([&] {
      current = this;
      return replay.compiled(arguments_.tensors);
    });
    replay.captures.pass_on();
    const size_t outline = std::ranges::count_if(results, std::logical_not());
    return rebuild(nb::object(entry_[outline]), results);
  }

 private:
  struct Replay {
    Compiled compiled;
    Captures captures;
  };

  static Replay& replay_in(const nb::list& entry) {
    return *static_cast<Replay*>(nb::borrow<nb::capsule>(entry[0]).data());
  }

  /// The call that last went into the library on this thread, and so the one that it traces.
  static inline thread_local Trace* current = nullptr;

  static std::vector<Tensor> trace(std::span<const Tensor> tensors) {
    Trace* self = current;
    const HeldGil gil;
    const Captures::Watch watch(replay_in(self->entry_).captures);
    const nb::object call = rebuild(self->arguments_.outline, tensors);
    Tree results(call_back(self->function_, nb::tuple(call[0]), call[1]));
    // The library may trace again, as for a module's other mode. So that the results tell which
    // outline is theirs, they end in as many missing tensors as its place in the list.
    nb::list& entry = self->entry_;
    size_t place = 1;
    while (place < entry.size() && !results.outline.equal(entry[place])) ++place;
    if (place == entry.size()) entry.append(results.outline);
    results.tensors.resize(results.tensors.size() + place);
    current = self;
    return std::move(results.tensors);
  }

  nb::tuple signature() const {
    std::vector<int64_t> types;
    for (const Tensor& tensor : arguments_.tensors) {
      types.push_back(~static_cast<int64_t>(tensor.dtype()));
      types.insert(types.end(), tensor.shape().begin(), tensor.shape().end());
    }
    return nb::make_tuple(nb::tuple(arguments_.outline),
                          nb::bytes(types.data(), types.size() * sizeof(int64_t)));
  }

  nb::list find(nb::dict& traces) const {
    const nb::tuple key = signature();
    if (PyObject* known = PyDict_GetItemWithError(traces.ptr(), key.ptr())) {
      auto entry = nb::borrow<nb::list>(known);
      if (replay_in(entry).captures.are_unchanged()) return entry;
    } else if (PyErr_Occurred()) {
      const nb::python_error error;
      refuse("the arguments of a compiled function must be tensors, containers or hashable: {}",
             nb::str(error.value()).c_str());
    }
    // A number that differs in each call must not fill the memory with plans.
    constexpr size_t most_kept = 256;
    if (traces.size() >= most_kept) nb::del(traces[nb::object(traces.keys()[0])]);
    nb::list entry;
    entry.append(owning(Replay{compile(trace)}));
    traces[key] = entry;
    return entry;
  }

  Any function_;
  const Tree& arguments_;
  nb::list entry_;
};

Tensor apply_function(const Tensor& x, Any function) {
  return tercel::apply(x, [&](const Tensor& element) {
    return as_tensor(call_back(function, nb::make_tuple(to_python(element))),
                     "the function's value");
  });
}

}  // namespace

void bind_transformations(nb::module_& module) {
  module.def("grad", gradients, "y"_a, "sources"_a, "seed"_a = nb::none(), grad_doc);
  define(module, "detach", detach, "The value of `x`, through which no gradient flows.");
  define(module, "apply", apply_function, nb::arg(), apply_doc);
  module.def("_value_and_grad", value_and_gradients);
  module.def("_call_compiled", [](Any function, nb::dict traces, Any call) {
    return Trace(function, Tree(call), traces).run();
  });
}

}  // namespace tercel::python
