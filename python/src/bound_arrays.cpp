#include "bound_arrays.h"

#include <mutex>

#include "cancel.h"
#include "forks.h"
#include "tercel/binding.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* binding_doc =
    R"(Inputs and outputs that stay bound to a session, from `Session.bind`.

Fill the arrays in `inputs`, or call `set_input`, and then `run`. One thread at a time may use it.)";

constexpr const char* run_doc =
    R"(Runs the model on the inputs as they are now, and gives `outputs`.

The next run writes into the same arrays, unless their shapes change. Copy what you want to keep.
`timeout` and `cancel` are as for `Session.run`.)";

class BoundArrays {
 public:
  explicit BoundArrays(Session session) : binding_(std::move(session)) {
    const Model& model = binding_.session().model();
    declared_ = model.inputs();
    declared_.insert(declared_.end(), model.optional_inputs().begin(),
                     model.optional_inputs().end());
  }

  void set_input(nb::handle name, nb::handle value) {
    const auto use = sole_use();
    const size_t position = binding_.input_position(as_string(name, "an input's name"));
    Loans loans;
    const Array array = loans.input(value, declared_[position]);
    if (array.device_memory() != nullptr || array.dtype() == DType::string) {
      binding_.bind_input(position, array);
    } else {
      binding_.set_input(position, array.dtype(), array.shape(), array.bytes());
    }
  }

  void clear() {
    const auto use = sole_use();
    binding_.clear();
  }

  nb::dict inputs() {
    const auto use = sole_use();
    return by_name(declared_, &Binding::input);
  }

  nb::dict outputs() {
    const auto use = sole_use();
    return by_name(binding_.session().model().outputs(), &Binding::output);
  }

  nb::dict run(nb::handle timeout, nb::handle cancel) {
    const CancelScope scope(as_cancel_options(timeout, cancel));
    const auto use = sole_use();
    in_session([&] { binding_.run(); });
    return by_name(binding_.session().model().outputs(), &Binding::output);
  }

 private:
  std::unique_lock<std::mutex> sole_use() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) refuse("another thread is using this binding; give each thread its own");
    return lock;
  }

  nb::dict by_name(const std::vector<ValueInfo>& declared,
                   const Array& (Binding::*get)(size_t) const) const {
    nb::dict arrays;
    for (size_t i = 0; i < declared.size(); ++i) {
      const Array& array = (binding_.*get)(i);
      if (array.has_value()) arrays[to_python(declared[i].name)] = to_python(array);
    }
    return arrays;
  }

  Binding binding_;
  std::vector<ValueInfo> declared_;
  std::mutex mutex_;
};

}  // namespace

void define_binding(nb::module_& module) {
  nb::class_<BoundArrays>(module, "Binding", nb::is_final(), binding_doc)
      .def("set_input", &BoundArrays::set_input, "name"_a.none(), "value"_a.none(),
           "Copies the value, into the same memory as the last one if the shape is the same.")
      .def("clear", &BoundArrays::clear,
           "Drops the inputs and outputs, so that an input which is state continues.")
      .def_prop_ro("inputs", &BoundArrays::inputs,
                   "Those that are set, by name. Writing to an array of numbers changes the input.")
      .def_prop_ro("outputs", &BoundArrays::outputs, "Those of the last run, by name.")
      .def("run", &BoundArrays::run, nb::kw_only(), "timeout"_a = nb::none(),
           "cancel"_a = nb::none(), run_doc);
}

nb::object bind_arrays(const Runner& runner, nb::handle inputs) {
  auto bound = std::make_unique<BoundArrays>(runner.session());
  if (!inputs.is_none()) {
    for (const auto [name, value] : as_dict(inputs, "inputs")) bound->set_input(name, value);
  }
  return nb::cast(bound.release(), nb::rv_policy::take_ownership);
}

}  // namespace tercel::python
