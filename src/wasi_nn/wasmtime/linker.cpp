#include <mutex>
#include <unordered_map>

#include "tercel/wasi_nn.h"
#include "wasi_nn/wasmtime/api.h"

namespace tercel::wasi_nn {
namespace wasmtime {
namespace {

template <class T>
void destroy(void* object) {
  delete static_cast<T*>(object);
}

/// The hosts of all the stores that use one linker. Those, and the linker, keep it alive.
class Hosts : public std::enable_shared_from_this<Hosts> {
 public:
  Hosts(const std::filesystem::path& library, Options options)
      : api_{open_library(library)}, options_(std::move(options)) {}

  const Api& api() const { return api_; }

  Host& of(wasmtime_context_t* store) {
    std::unique_lock lock(mutex_);
    if (const auto found = by_store_.find(store); found != by_store_.end()) return *found->second;
    lock.unlock();  // a store is on one thread at a time
    auto tenant = std::make_unique<Tenant>(shared_from_this(), store);
    Host& host = tenant->host();
    api_.tie_to_store(store, tenant.release(), destroy<Tenant>);
    return host;
  }

 private:
  /// A host that is listed for as long as its store lives.
  class Tenant {
   public:
    Tenant(std::shared_ptr<Hosts> hosts, wasmtime_context_t* store)
        : hosts_(std::move(hosts)), store_(store), host_(hosts_->options_) {
      const std::scoped_lock lock(hosts_->mutex_);
      hosts_->by_store_[store_] = &host_;
    }
    Tenant(const Tenant&) = delete;
    Tenant& operator=(const Tenant&) = delete;
    ~Tenant() {
      const std::scoped_lock lock(hosts_->mutex_);
      hosts_->by_store_.erase(store_);
    }

    Host& host() { return host_; }

   private:
    std::shared_ptr<Hosts> hosts_;
    wasmtime_context_t* store_;
    Host host_;
  };

  Api api_;
  Options options_;
  std::mutex mutex_;
  std::unordered_map<wasmtime_context_t*, Host*> by_store_;
};

struct Definition {
  std::shared_ptr<Hosts> hosts;
  size_t import;
};

Memory memory_of(const Api& api, wasmtime_caller_t* caller, const wasmtime_context_t* store) {
  constexpr std::string_view name = "memory";
  wasmtime_extern_t item;
  if (!api.callers_export(caller, name.data(), name.size(), &item)) return std::nullopt;
  if (item.kind == WASMTIME_EXTERN_MEMORY) {
    return std::span(api.memory_data(store, &item.of.memory),
                     api.memory_size(store, &item.of.memory));
  }
  if (item.kind != WASMTIME_EXTERN_SHAREDMEMORY) return std::nullopt;
  const std::span shared(api.shared_memory_data(item.of.sharedmemory),
                         api.shared_memory_size(item.of.sharedmemory));
  api.delete_extern(&item);  // the instance holds it too
  return shared;
}

// Every import has a parameter, so `count` is the number of those.
wasm_trap_t* serve(void* data, wasmtime_caller_t* caller, wasmtime_val_raw_t* values,
                   size_t count) noexcept {
  const auto& [hosts, import] = *static_cast<const Definition*>(data);
  std::array<uint32_t, most_parameters> arguments;
  for (size_t i = 0; i < count; ++i) arguments[i] = values[i].i32;
  wasmtime_context_t* store = hosts->api().store_of(caller);
  Errno code = Errno::too_large;
  try {
    code = hosts->of(store).call(import, std::span(arguments.data(), count),
                                 memory_of(hosts->api(), caller, store));
  } catch (...) {  // NOLINT(bugprone-empty-catch): there was no room for a host, and `code` says so
  }
  values[0].i32 = static_cast<int32_t>(code);
  return nullptr;
}

}  // namespace
}  // namespace wasmtime

void add_to_linker(wasmtime_linker* linker, const std::filesystem::path& library, Options options) {
  using namespace wasmtime;
  const auto hosts = std::make_shared<Hosts>(library, std::move(options));
  for (size_t position = 0; const Import& import : imports()) {
    hosts->api().define(linker, import_module, import.name, import.parameter_count, 1, serve,
                        new Definition{hosts, position++}, destroy<Definition>);
  }
}

}  // namespace tercel::wasi_nn
