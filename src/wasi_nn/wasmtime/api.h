#pragma once

// The little of Wasmtime's C interface that Tercel calls, since the library comes without headers.
// Types keep Wasmtime's names, and a test holds all of it to the declarations in Wasmtime's wheel.

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "backends/gpu/library.h"
#include "tercel/wasi_nn.h"

namespace tercel::wasi_nn::wasmtime {

// NOLINTBEGIN(readability-identifier-naming)
struct wasi_config_t;
struct wasm_engine_t;
struct wasm_functype_t;
struct wasm_trap_t;
struct wasm_valtype_t;
struct wasmtime_caller_t;
struct wasmtime_context_t;
struct wasmtime_error_t;
struct wasmtime_module_t;
struct wasmtime_sharedmemory_t;
struct wasmtime_store_t;
struct wasmtime_val_t;
using wasmtime_linker_t = ::wasmtime_linker;

inline constexpr uint8_t WASM_I32 = 0;
inline constexpr uint8_t WASMTIME_EXTERN_FUNC = 0;
inline constexpr uint8_t WASMTIME_EXTERN_MEMORY = 3;
inline constexpr uint8_t WASMTIME_EXTERN_SHAREDMEMORY = 4;

struct wasm_byte_vec_t {
  size_t size;
  char* data;
};

struct wasm_valtype_vec_t {
  size_t size;
  wasm_valtype_t** data;
};

// What is inside these three is Wasmtime's own business.
struct wasmtime_func_t {
  std::array<uint64_t, 2> words;
};
struct wasmtime_instance_t {
  std::array<uint64_t, 2> words;
};
struct wasmtime_memory_t {
  std::array<uint64_t, 3> words;
};

struct wasmtime_extern_t {
  uint8_t kind;
  union {
    wasmtime_func_t func;
    wasmtime_memory_t memory;
    wasmtime_sharedmemory_t* sharedmemory;
  } of;
};

union wasmtime_val_raw_t {
  int32_t i32;
  std::array<uint64_t, 2> v128;
};
// NOLINTEND(readability-identifier-naming)

/// The results overwrite the arguments.
using Callback = wasm_trap_t* (*)(void* data, wasmtime_caller_t*, wasmtime_val_raw_t*, size_t);
using Finalizer = void (*)(void* data);

/// One of the library's functions.
template <class Signature>
struct Function;
template <class Result, class... Parameters>
struct Function<Result(Parameters...)> {
  Function(const gpu::Library& library, const char* name)
      : pointer(library.find<Result(Parameters...)>(name)) {}
  Result operator()(Parameters... arguments) const { return pointer(arguments...); }

  Result (*pointer)(Parameters...);
};

/// What it takes to define host functions.
struct Api {
  /// Defines a function of i32s. Wasmtime finalizes `data`, even if this throws.
  void define(wasmtime_linker_t* linker, std::string_view module, std::string_view name,
              size_t parameter_count, size_t result_count, Callback callback, void* data,
              Finalizer finalizer) const;
  /// Has Wasmtime finalize `data` when it drops the store.
  void tie_to_store(wasmtime_context_t* store, void* data, Finalizer finalizer) const;

  /// Gives the vector's bytes, and deletes it.
  std::string take(wasm_byte_vec_t bytes) const;
  /// Gives the message, and deletes the error.
  std::string take(wasmtime_error_t* error) const;
  /// Throws unless `error` is null. `failure` is such as "cannot link the guest".
  void expect_none(wasmtime_error_t* error, std::string_view failure) const;

  gpu::Library library;

  // clang-format off
  Function<void(wasm_byte_vec_t*)> delete_bytes{library, "wasm_byte_vec_delete"};
  Function<void(const wasmtime_error_t*, wasm_byte_vec_t*)> error_message{
      library, "wasmtime_error_message"};
  Function<void(wasmtime_error_t*)> delete_error{library, "wasmtime_error_delete"};

  Function<wasm_valtype_t*(uint8_t)> new_type{library, "wasm_valtype_new"};
  Function<void(wasm_valtype_vec_t*, size_t, wasm_valtype_t* const*)> new_types{
      library, "wasm_valtype_vec_new"};
  Function<wasm_functype_t*(wasm_valtype_vec_t*, wasm_valtype_vec_t*)> new_function_type{
      library, "wasm_functype_new"};
  Function<void(wasm_functype_t*)> delete_function_type{library, "wasm_functype_delete"};
  Function<void(wasmtime_context_t*, const wasm_functype_t*, Callback, void*, Finalizer,
                wasmtime_func_t*)> new_function{library, "wasmtime_func_new_unchecked"};
  Function<wasmtime_error_t*(wasmtime_linker_t*, const char*, size_t, const char*, size_t,
                             const wasm_functype_t*, Callback, void*, Finalizer)> define_function{
      library, "wasmtime_linker_define_func_unchecked"};

  Function<wasmtime_context_t*(wasmtime_caller_t*)> store_of{library, "wasmtime_caller_context"};
  Function<bool(wasmtime_caller_t*, const char*, size_t, wasmtime_extern_t*)> callers_export{
      library, "wasmtime_caller_export_get"};
  Function<void(wasmtime_extern_t*)> delete_extern{library, "wasmtime_extern_delete"};
  Function<std::byte*(const wasmtime_context_t*, const wasmtime_memory_t*)> memory_data{
      library, "wasmtime_memory_data"};
  Function<size_t(const wasmtime_context_t*, const wasmtime_memory_t*)> memory_size{
      library, "wasmtime_memory_data_size"};
  Function<std::byte*(const wasmtime_sharedmemory_t*)> shared_memory_data{
      library, "wasmtime_sharedmemory_data"};
  Function<size_t(const wasmtime_sharedmemory_t*)> shared_memory_size{
      library, "wasmtime_sharedmemory_data_size"};
  // clang-format on
};

/// Throws `no_device` if the file is not Wasmtime's library.
gpu::Library open_library(const std::filesystem::path& file);

}  // namespace tercel::wasi_nn::wasmtime
