#pragma once

// What it takes, beyond host functions, to run a program on Wasmtime.

#include "wasi_nn/wasmtime/api.h"

namespace tercel::cli {

using namespace wasi_nn::wasmtime;

/// What to give `dlopen` for Wasmtime's C library. That is the first of:
///
///   1. the file that TERCEL_WASMTIME names;
///   2. the one in Wasmtime's wheel: beside Tercel's own package, in the active Python environment,
///      or in the .venv of the checkout that this command was built from;
///   3. the one that the system finds.
std::filesystem::path locate_wasmtime();

struct ProgramApi : Api {
  // clang-format off
  // Never called. Version 48 added it, and changed the parameters of `open_folder`.
  void (*since_version_48)() =
      library.find<void()>("wasmtime_component_fixed_length_list_type_equal");

  Function<wasm_engine_t*()> new_engine{library, "wasm_engine_new"};
  Function<void(wasm_engine_t*)> delete_engine{library, "wasm_engine_delete"};
  Function<wasmtime_store_t*(wasm_engine_t*, void*, Finalizer)> new_store{
      library, "wasmtime_store_new"};
  Function<void(wasmtime_store_t*)> delete_store{library, "wasmtime_store_delete"};
  Function<wasmtime_context_t*(wasmtime_store_t*)> context_of{library, "wasmtime_store_context"};

  Function<wasmtime_error_t*(const char*, size_t, wasm_byte_vec_t*)> assemble{
      library, "wasmtime_wat2wasm"};
  Function<wasmtime_error_t*(wasm_engine_t*, const char*, size_t, wasmtime_module_t**)> compile{
      library, "wasmtime_module_new"};
  Function<void(wasmtime_module_t*)> delete_module{library, "wasmtime_module_delete"};

  Function<wasi_config_t*()> new_wasi{library, "wasi_config_new"};
  Function<void(wasi_config_t*)> delete_wasi{library, "wasi_config_delete"};
  Function<bool(wasi_config_t*, size_t, const char**)> set_arguments{
      library, "wasi_config_set_argv"};
  Function<bool(wasi_config_t*, size_t, const char**, const char**)> set_environment{
      library, "wasi_config_set_env"};
  Function<void(wasi_config_t*)> inherit_stdin{library, "wasi_config_inherit_stdin"};
  Function<void(wasi_config_t*)> inherit_stdout{library, "wasi_config_inherit_stdout"};
  Function<void(wasi_config_t*)> inherit_stderr{library, "wasi_config_inherit_stderr"};
  Function<bool(wasi_config_t*, const char*, const char*, bool)> open_folder{
      library, "wasi_config_preopen_dir"};
  Function<wasmtime_error_t*(wasmtime_context_t*, wasi_config_t*)> set_wasi{
      library, "wasmtime_context_set_wasi"};

  Function<wasmtime_linker_t*(wasm_engine_t*)> new_linker{library, "wasmtime_linker_new"};
  Function<void(wasmtime_linker_t*)> delete_linker{library, "wasmtime_linker_delete"};
  Function<void(wasmtime_linker_t*, bool)> allow_shadowing{
      library, "wasmtime_linker_allow_shadowing"};
  Function<wasmtime_error_t*(wasmtime_linker_t*)> define_wasi{
      library, "wasmtime_linker_define_wasi"};
  Function<wasmtime_error_t*(const wasmtime_linker_t*, wasmtime_context_t*,
                             const wasmtime_module_t*, wasmtime_instance_t*, wasm_trap_t**)>
      instantiate{library, "wasmtime_linker_instantiate"};

  Function<bool(wasmtime_context_t*, const wasmtime_instance_t*, const char*, size_t,
                wasmtime_extern_t*)> find_export{library, "wasmtime_instance_export_get"};
  Function<wasmtime_error_t*(wasmtime_context_t*, const wasmtime_func_t*, const wasmtime_val_t*,
                             size_t, wasmtime_val_t*, size_t, wasm_trap_t**)> call{
      library, "wasmtime_func_call"};

  Function<wasm_trap_t*(const char*, size_t)> new_trap{library, "wasmtime_trap_new"};
  Function<void(const wasm_trap_t*, wasm_byte_vec_t*)> trap_message{library, "wasm_trap_message"};
  Function<void(wasm_trap_t*)> delete_trap{library, "wasm_trap_delete"};
  // clang-format on
};

}  // namespace tercel::cli
