#pragma once

// The host's side of wasi-nn, for any WebAssembly engine. Give each instance a `Host`, and define
// each of `imports()` in the module `import_module` as a function that passes its arguments on:
//
//   return static_cast<int32_t>(host.call(import, arguments, memory));

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tercel/builder.h"

struct wasmtime_linker;

namespace tercel::wasi_nn {

inline constexpr std::string_view import_module = "wasi_ephemeral_nn";

enum class Errno : uint8_t {
  success,
  invalid_argument,       ///< A bad handle, index, pointer, length, type or shape.
  invalid_encoding,       ///< The bytes are not a model of that encoding.
  missing_memory,         ///< The guest exports no memory.
  busy,                   ///< The host is inside another call.
  runtime_error,          ///< A run failed, or a call came before one that it needs.
  unsupported_operation,  ///< A device, an operator or a kind of value is missing.
  too_large,              ///< A buffer is too short, or a limit is reached.
  not_found,              ///< No model has that name.
};

/// As the enumerator is spelled.
std::string_view name_of(Errno code);

/// What a guest holds at one time.
struct Resources {
  int64_t graphs = 0;
  int64_t contexts = 0;
  /// Of its models, inputs, outputs and scratch memory, in the host's memory.
  int64_t bytes = 0;
};

struct Options {
  /// All that a name can stand for.
  ModelRegistry models;
  /// Where those run, as in `SessionOptions`. A guest's own bytes never reach a plug-in.
  std::string device = "cpu";
  std::string backend;

  std::optional<int> threads;
  /// Whether a guest may run its own bytes on a GPU, whose memory has no limit here.
  bool allow_gpu = true;
  /// A model of the registry raises the one on bytes by twice its weights.
  Resources limits{.graphs = 64, .contexts = 1024, .bytes = int64_t{2} << 30};

  /// Gets the reason for an errno as one printable line, on the thread of the call. Past a guest's
  /// first 64 failures, it gets only the 128th, the 256th and so on. By default, stderr does.
  std::function<void(std::string_view)> log;
};

/// A function that a guest may import. Its parameters and its one result are i32.
struct Import {
  std::string_view name;
  size_t parameter_count = 0;
};

inline constexpr size_t most_parameters = 5;

std::span<const Import> imports();

/// What the guest exports as "memory", if anything. Look it up for each call, since it may move.
using Memory = std::optional<std::span<std::byte>>;

/// One guest's graphs and contexts, which are freed with it.
class Host {
 public:
  explicit Host(Options options = {});
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// `import` is a position in `imports()`. Any thread may call, with any arguments.
  Errno call(size_t import, std::span<const uint32_t> arguments, Memory memory) noexcept;

  /// Not to be asked during a call.
  Resources held() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// Defines the imports in a linker of Wasmtime's C library, which the process has loaded from
/// `library`. Each store that calls one gets a `Host`, which is freed with the store.
void add_to_linker(wasmtime_linker* linker, const std::filesystem::path& library, Options options);

}  // namespace tercel::wasi_nn
