#include "tercel/wasi_nn.h"

#include "bindings.h"
#include "gil.h"
#include "options.h"
#include "shared_object.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

std::function<void(std::string_view)> as_log(nb::handle log) {
  if (!PyCallable_Check(log.ptr())) refuse_type(log, "log", "a function");
  return [log = share(log)](std::string_view line) {
    const HeldGil gil;
    try {
      call_back(*log, nb::make_tuple(to_python(line)));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(*log);
    }
  };
}

int64_t as_limit(nb::handle value, std::string_view what, int64_t by_default) {
  const int64_t limit = value.is_none() ? by_default : as_integer(value, what);
  if (limit < 0) refuse("{} must not be negative, but is {}", what, limit);
  return limit;
}

void add_wasi_nn(uintptr_t linker, nb::handle library, nb::handle models, nb::handle device,
                 nb::handle backend, nb::handle threads, nb::handle allow_gpu,
                 nb::handle max_graphs, nb::handle max_contexts, nb::handle max_bytes,
                 nb::handle log) {
  wasi_nn::Options options;
  for (const auto [name, model] : as_dict(models, "models")) {
    options.models.add(as_string(name, "a model's name"), nb::cast<Model>(model));
  }
  options.device = as_string(device, "device");
  if (!backend.is_none()) options.backend = as_string(backend, "backend");
  if (!threads.is_none()) options.threads = as_count(threads, "threads");
  if (options.threads.value_or(1) < 1) refuse("threads must be at least 1");
  options.allow_gpu = as_bool(allow_gpu, "allow_gpu");
  auto& [graphs, contexts, bytes] = options.limits;
  graphs = as_limit(max_graphs, "max_graphs", graphs);
  contexts = as_limit(max_contexts, "max_contexts", contexts);
  bytes = as_limit(max_bytes, "max_bytes", bytes);
  options.log = as_log(log);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): ctypes gives it as a number
  wasi_nn::add_to_linker(reinterpret_cast<wasmtime_linker*>(linker), as_path(library), options);
}

}  // namespace

void bind_wasi_nn(nb::module_& module) {
  module.def("_add_wasi_nn", add_wasi_nn, "linker"_a, "library"_a, "models"_a, "device"_a.none(),
             "backend"_a.none(), "threads"_a.none(), "allow_gpu"_a.none(), "max_graphs"_a.none(),
             "max_contexts"_a.none(), "max_bytes"_a.none(), "log"_a.none());
}

}  // namespace tercel::python
