#include "cli/wasm/wasm.h"

#include <cstdio>
#include <optional>

#include "cli/files/contents.h"
#include "cli/wasm/wasmtime.h"
#include "core/fail.h"
#include "core/text.h"

namespace tercel::cli {
namespace {

constexpr int64_t most_bytes_in_guest = int64_t{1} << 30;
constexpr int exit_trap = 134;  // as for SIGABRT, and as Wasmtime's own command has it

template <class T>
std::unique_ptr<T, void (*)(T*)> own(T* object, Function<void(T*)> destroy) {
  return {object, destroy.pointer};
}

/// `form` is such as "--model NAME=PATH".
std::pair<std::string, std::string> name_and_value(const std::string& text, std::string_view form) {
  const size_t equals = text.find('=');
  require(equals != std::string::npos && equals != 0, "{:?} is not as in {}", text, form);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

wasi_nn::Options host_options(const WasmFlags& flags) {
  wasi_nn::Options options = flags.host;
  for (const std::string& entry : flags.models) {
    const auto [name, path] = name_and_value(entry, "--model NAME=PATH");
    require(!options.models.find(name), "two models are named {:?}", name);
    options.models.add(name, load(path, {.name = name}));
  }
  return options;
}

auto wasi_config(const ProgramApi& api, const WasmFlags& flags) {
  auto wasi = own(api.new_wasi(), api.delete_wasi);
  api.inherit_stdin(wasi.get());
  api.inherit_stdout(wasi.get());
  api.inherit_stderr(wasi.get());

  std::vector<std::string> arguments = flags.arguments;
  arguments.insert(arguments.begin(), std::filesystem::path(flags.guest).filename());
  require(api.set_arguments(wasi.get(), arguments.size(), c_strings(arguments).data()),
          "a guest's arguments must be UTF-8");

  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const std::string& variable : flags.variables) {
    std::tie(names.emplace_back(), values.emplace_back()) =
        name_and_value(variable, "--env NAME=VALUE");
  }
  require(api.set_environment(wasi.get(), names.size(), c_strings(names).data(),
                              c_strings(values).data()),
          "a guest's environment must be UTF-8");

  for (const std::string& folder : flags.folders) {
    const size_t colons = folder.find("::");
    const std::string here = folder.substr(0, colons);
    const std::string there = colons == std::string::npos ? here : folder.substr(colons + 2);
    require(api.open_folder(wasi.get(), here.c_str(), there.c_str(), true),
            "cannot open the folder {:?}", here);
  }
  return wasi;
}

auto compiled(const ProgramApi& api, wasm_engine_t* engine, const std::string& path) {
  std::string code = read_contents(path, most_bytes_in_guest);
  const std::string failure = fmt::format("{} is not a WebAssembly module", path);
  if (path.ends_with(".wat")) {
    wasm_byte_vec_t binary;
    api.expect_none(api.assemble(code.data(), code.size(), &binary), failure);
    code = api.take(binary);
  }
  wasmtime_module_t* module = nullptr;
  api.expect_none(api.compile(engine, code.data(), code.size(), &module), failure);
  return own(module, api.delete_module);
}

/// How a guest ends, if it does not return.
class Ending {
 public:
  /// Wasmtime's own `proc_exit` turns a status from 126 up, such as that of exit(-1), into a trap.
  Ending(const ProgramApi& api, wasmtime_linker_t* linker) : api_(api) {
    const Callback exit = [](void* data, wasmtime_caller_t*, wasmtime_val_raw_t* values, size_t) {
      auto& ending = *static_cast<Ending*>(data);
      ending.status_ = values[0].i32;
      return ending.api_.new_trap("", 0);
    };
    api.allow_shadowing(linker, true);
    api.define(linker, "wasi_snapshot_preview1", "proc_exit", 1, 0, exit, this, nullptr);
  }
  Ending(const Ending&) = delete;
  Ending& operator=(const Ending&) = delete;
  ~Ending() = default;

  /// Takes what running guest code gave, and gives the exit status if the guest is over. An error
  /// that is neither an exit nor a trap is thrown as `failure`.
  std::optional<int> status_after(wasmtime_error_t* error, wasm_trap_t* trap,
                                  std::string_view failure) const {
    const auto owned_trap = own(trap, api_.delete_trap);
    if (status_) {
      if (error != nullptr) api_.delete_error(error);
      return status_;
    }
    api_.expect_none(error, failure);
    if (trap == nullptr) return std::nullopt;
    wasm_byte_vec_t message;
    api_.trap_message(trap, &message);
    std::string text = api_.take(message);
    text.erase(text.find_last_not_of(std::string_view("\n\0", 2)) + 1);
    fmt::print(stderr, "error: the guest trapped: {}\n", printable(text));
    return exit_trap;
  }

 private:
  const ProgramApi& api_;
  std::optional<int> status_;
};

}  // namespace

int run_wasm(const WasmFlags& flags) {
  const std::filesystem::path library = locate_wasmtime();
  const ProgramApi api{{open_library(library)}};
  const auto engine = own(api.new_engine(), api.delete_engine);
  const auto module = compiled(api, engine.get(), flags.guest);

  const auto store = own(api.new_store(engine.get(), nullptr, nullptr), api.delete_store);
  wasmtime_context_t* context = api.context_of(store.get());
  api.expect_none(api.set_wasi(context, wasi_config(api, flags).release()), "cannot set up WASI");

  const auto linker = own(api.new_linker(engine.get()), api.delete_linker);
  api.expect_none(api.define_wasi(linker.get()), "cannot define WASI");
  wasi_nn::add_to_linker(linker.get(), library, host_options(flags));
  Ending ending(api, linker.get());

  wasmtime_instance_t instance;
  wasm_trap_t* trap = nullptr;
  wasmtime_error_t* error = api.instantiate(linker.get(), context, module.get(), &instance, &trap);
  if (const auto status = ending.status_after(error, trap, "cannot start " + flags.guest))
    return *status;

  constexpr std::string_view name = "_start";
  wasmtime_extern_t start;
  require(api.find_export(context, &instance, name.data(), name.size(), &start) &&
              start.kind == WASMTIME_EXTERN_FUNC,
          "{} is not a program: it exports no function {}", flags.guest, name);
  error = api.call(context, &start.of.func, nullptr, 0, nullptr, 0, &trap);
  return ending.status_after(error, trap, flags.guest + " failed").value_or(0);
}

}  // namespace tercel::cli
