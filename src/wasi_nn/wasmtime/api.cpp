#include "wasi_nn/wasmtime/api.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/fail.h"

namespace tercel::wasi_nn::wasmtime {
namespace {

auto function_type(const Api& api, size_t parameter_count, size_t result_count) {
  const auto i32s = [&](size_t count) {
    std::vector<wasm_valtype_t*> types(count);
    std::ranges::generate(types, [&] { return api.new_type(WASM_I32); });
    wasm_valtype_vec_t list;
    api.new_types(&list, count, types.data());
    return list;
  };
  wasm_valtype_vec_t parameters = i32s(parameter_count);
  wasm_valtype_vec_t results = i32s(result_count);
  return std::unique_ptr<wasm_functype_t, void (*)(wasm_functype_t*)>(
      api.new_function_type(&parameters, &results), api.delete_function_type.pointer);
}

}  // namespace

void Api::define(wasmtime_linker_t* linker, std::string_view module, std::string_view name,
                 size_t parameter_count, size_t result_count, Callback callback, void* data,
                 Finalizer finalizer) const {
  const auto type = function_type(*this, parameter_count, result_count);
  expect_none(define_function(linker, module.data(), module.size(), name.data(), name.size(),
                              type.get(), callback, data, finalizer),
              fmt::format("cannot define {}", name));
}

// A store's own data is its embedder's. But it owns each function that is made in it, called or
// not.
void Api::tie_to_store(wasmtime_context_t* store, void* data, Finalizer finalizer) const {
  const Callback nothing = [](void*, wasmtime_caller_t*, wasmtime_val_raw_t*,
                              size_t) -> wasm_trap_t* { return nullptr; };
  wasmtime_func_t unused;
  new_function(store, function_type(*this, 0, 0).get(), nothing, data, finalizer, &unused);
}

std::string Api::take(wasm_byte_vec_t bytes) const {
  std::string text(bytes.data, bytes.size);
  delete_bytes(&bytes);
  return text;
}

std::string Api::take(wasmtime_error_t* error) const {
  wasm_byte_vec_t message;
  error_message(error, &message);
  delete_error(error);
  return take(message);
}

void Api::expect_none(wasmtime_error_t* error, std::string_view failure) const {
  if (error != nullptr) fail(ErrorCode::bad_input, "{}: {}", failure, take(error));
}

gpu::Library open_library(const std::filesystem::path& file) {
  return gpu::Library({file.string()},
                      "`pip install wasmtime` gives Wasmtime's C library, and the environment "
                      "variable TERCEL_WASMTIME may name its file");
}

}  // namespace tercel::wasi_nn::wasmtime
