#include "arrays.h"
#include "bindings.h"
#include "cancel.h"
#include "forks.h"
#include "nn.h"
#include "values.h"

namespace {

/// For a class that has no constructor. nanobind's own refusal does not say what to call instead.
void refer_to_maker(nanobind::handle type, const char* advice) {
  nanobind::cpp_function_def(
      [advice](nanobind::handle, const nanobind::args&, const nanobind::kwargs&) {
        throw nanobind::type_error(advice);
      },
      nanobind::scope(type), nanobind::name("__init__"), nanobind::is_method());
}

}  // namespace

NB_MODULE(_native, module) {
  using namespace tercel::python;

  // A daemon thread may still hold a session when the interpreter exits.
  nb::set_leak_warnings(false);

  import_numpy();
  register_fork_hooks();
  module.attr("__version__") = TERCEL_VERSION;
  bind_error(module);
  bind_devices(module);
  bind_plugins(module);
  bind_tensor(module);
  bind_creation(module);
  bind_elementwise(module);
  bind_manipulation(module);
  bind_statistics(module);
  bind_evaluation(module);
  bind_transformations(module);
  bind_operation(module);
  bind_safetensors(module);
  bind_cancel(module);
  bind_session(module);
  bind_model(module);
  bind_pickling(module);
  bind_check(module);
  bind_wasi_nn(module);
  bind_nn();

  refer_to_maker(module.attr("Model"), "a Model comes from tercel.load(path)");
  refer_to_maker(module.attr("Session"), "a Session comes from tercel.load(path).prepare()");
  refer_to_maker(module.attr("Tensor"), "a Tensor comes from tercel.tensor(data)");
}
