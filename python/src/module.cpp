#include "arrays.h"
#include "bindings.h"
#include "cancel.h"
#include "nn.h"
#include "values.h"

NB_MODULE(_native, module) {
  using namespace tercel::python;

  // A daemon thread may still hold a session when the interpreter exits.
  nb::set_leak_warnings(false);

  import_numpy();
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
}
