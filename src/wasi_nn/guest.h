#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "core/memory_budget.h"
#include "tercel/wasi_nn.h"
#include "wasi_nn/guest_memory.h"

namespace tercel::wasi_nn {

/// What one guest holds, with a method for each import. A method that throws has changed nothing
/// that the guest could use.
class Guest {
 public:
  explicit Guest(Options options);

  const Options& options() const { return options_; }
  MemoryBudget& budget() const { return *budget_; }
  Resources held() const;

  void load(const GuestMemory& memory, uint32_t blobs, uint32_t blob_count, uint32_t encoding,
            uint32_t target, uint32_t result);
  void load_by_name(const GuestMemory& memory, uint32_t name, uint32_t name_size, uint32_t result);
  void load_by_name_with_config(const GuestMemory& memory, uint32_t name, uint32_t name_size,
                                uint32_t config, uint32_t config_size, uint32_t result);
  void unload(const GuestMemory& memory, uint32_t graph);

  void init_execution_context(const GuestMemory& memory, uint32_t graph, uint32_t result);
  void finalize_execution_context(const GuestMemory& memory, uint32_t context);

  void set_input(const GuestMemory& memory, uint32_t context, uint32_t index, uint32_t tensor);
  void compute(const GuestMemory& memory, uint32_t context);
  void get_output(const GuestMemory& memory, uint32_t context, uint32_t index, uint32_t buffer,
                  uint32_t capacity, uint32_t result);

 private:
  struct LoadedGraph {
    BuiltGraph built;
    std::shared_ptr<const Charge> records;  ///< Of a model from bytes.
  };

  struct Context {
    explicit Context(const LoadedGraph& graph);

    std::shared_ptr<const Charge> records;  ///< Its graph's, which it may outlive.
    Charge ports;
    Binding binding;
  };

  template <class T>
  struct Table {
    std::string_view noun;
    int64_t limit;
    std::unordered_map<uint32_t, T> entries;
  };

  template <class T>
  static T& find(Table<T>& table, uint32_t handle);
  /// Makes an entry from what `make` gives, and calls that only if there is room.
  template <class T, class Make>
  uint32_t add(Table<T>& table, const Make& make);

  Options options_;
  std::shared_ptr<MemoryBudget> budget_;
  std::set<std::string> names_granted_;

  /// Graphs and contexts count on together from 1, so a zeroed, stale or mixed-up handle is none.
  uint32_t last_handle_ = 0;
  Table<LoadedGraph> graphs_;
  Table<Context> contexts_;
};

}  // namespace tercel::wasi_nn
