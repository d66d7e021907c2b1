#include "wasi_nn/guest.h"

#include <algorithm>
#include <array>
#include <limits>

#include "wasi_nn/refusal.h"
#include "wasi_nn/tensors.h"

namespace tercel::wasi_nn {
namespace {

// Both bound what the host copies before it knows that a call is sound.
constexpr uint32_t most_blobs = 1024;
constexpr uint32_t most_name_bytes = 4096;

// WAMR's guests say 6 for autodetect. WasmEdge's mean ggml by it, and its files are refused.
constexpr std::array encodings{Encoding::openvino,  Encoding::onnx,   Encoding::tensorflow,
                               Encoding::pytorch,   Encoding::tflite, Encoding::autodetect,
                               Encoding::autodetect};

Encoding encoding_numbered(uint32_t number) {
  if (number >= encodings.size())
    refuse(Errno::invalid_encoding, "there is no encoding {}", number);
  return encodings[number];
}

ExecutionTarget target_numbered(uint32_t number, bool allow_gpu) {
  switch (number) {
    case 0: return ExecutionTarget::cpu;
    case 1:
      if (!allow_gpu) fail(ErrorCode::no_device, "the host allows no GPU");
      return ExecutionTarget::gpu;
    case 2: fail(ErrorCode::no_device, "a guest's own model cannot run on a TPU");
    case 3: return allow_gpu ? ExecutionTarget::automatic : ExecutionTarget::cpu;
    default: fail(ErrorCode::bad_input, "there is no target {}", number);
  }
}

std::vector<std::span<const std::byte>> blobs_in(const GuestMemory& memory, Slice list) {
  require(list.count <= most_blobs, "there are {} blobs, and {} is the most", list.count,
          most_blobs);
  std::vector<Slice> slices(list.count);
  memory.read(list.pointer, std::span(slices), "the list of blobs");
  std::vector<std::span<const std::byte>> blobs;
  blobs.reserve(slices.size());
  for (const auto [pointer, size] : slices)
    blobs.emplace_back(memory.bytes(pointer, size, "a blob"));
  return blobs;
}

/// A binding has up to three arrays for each input and output, even before any has elements.
int64_t bytes_of_ports(const Model& model) {
  const size_t count =
      model.inputs().size() + model.optional_inputs().size() + model.outputs().size();
  return static_cast<int64_t>(3 * count * sizeof(Array));
}

}  // namespace

Guest::Context::Context(const LoadedGraph& graph)
    : records(graph.records),
      ports(bytes_of_ports(graph.built.model())),
      binding(graph.built.context()) {}

Guest::Guest(Options options)
    : options_(std::move(options)),
      budget_(std::make_shared<MemoryBudget>(options_.limits.bytes)),
      graphs_{"graph", options_.limits.graphs},
      contexts_{"context", options_.limits.contexts} {}

Resources Guest::held() const {
  return {std::ssize(graphs_.entries), std::ssize(contexts_.entries), budget_->used()};
}

template <class T>
T& Guest::find(Table<T>& table, uint32_t handle) {
  const auto found = table.entries.find(handle);
  require(found != table.entries.end(), "there is no {} {}", table.noun, handle);
  return found->second;
}

template <class T, class Make>
uint32_t Guest::add(Table<T>& table, const Make& make) {
  if (std::ssize(table.entries) >= table.limit)
    refuse(Errno::too_large, "the guest's {}s are at their limit of {}", table.noun, table.limit);
  if (last_handle_ == std::numeric_limits<int32_t>::max())
    refuse(Errno::too_large, "the guest has used up all handles");
  table.entries.emplace(last_handle_ + 1, make());
  return ++last_handle_;
}

void Guest::load(const GuestMemory& memory, uint32_t blobs, uint32_t blob_count, uint32_t encoding,
                 uint32_t target, uint32_t result) {
  const GuestMemory::Result handle = memory.result(result);
  const std::vector<std::span<const std::byte>> parts = blobs_in(memory, {blobs, blob_count});
  // Another engine would open the files that a model names, and allocate past the budget.
  GraphBuilder builder;
  builder.backend("native").threads(options_.threads).encoding(encoding_numbered(encoding));
  builder.target(target_numbered(target, options_.allow_gpu));
  handle.set(add(graphs_, [&] {
    const auto records = std::make_shared<Charge>();
    const Ledger ledger(*records);
    LoadedGraph graph{builder.build_from_bytes(parts), records};
    expect_plain_signature(graph.built.model());
    return graph;
  }));
}

void Guest::load_by_name(const GuestMemory& memory, uint32_t name, uint32_t name_size,
                         uint32_t result) {
  const GuestMemory::Result handle = memory.result(result);
  const std::span<const std::byte> letters = memory.bytes(name, name_size, "the name");
  if (name_size > most_name_bytes)
    refuse(Errno::not_found, "no model has a name of {} bytes", name_size);
  const std::string key(reinterpret_cast<const char*>(letters.data()), letters.size());
  const std::optional<Model> model = options_.models.find(key);
  if (!model) throw UnknownModel(key);
  expect_plain_signature(*model);

  // The host chose these weights, so they and their packed form take none of the guest's bytes.
  if (names_granted_.insert(key).second) budget_->grant(2 * model->summary().weight_bytes);
  GraphBuilder builder;
  builder.device(options_.device).backend(options_.backend).threads(options_.threads);
  handle.set(
      add(graphs_, [&] { return LoadedGraph{builder.build_from_name(options_.models, key)}; }));
}

// No host shares its settings with another, and how a model runs is not for a guest to say.
void Guest::load_by_name_with_config(const GuestMemory& memory, uint32_t name, uint32_t name_size,
                                     uint32_t config, uint32_t config_size, uint32_t result) {
  memory.bytes(config, config_size, "the config");
  load_by_name(memory, name, name_size, result);
}

void Guest::unload(const GuestMemory& /*memory*/, uint32_t graph) {
  find(graphs_, graph);
  graphs_.entries.erase(graph);
}

void Guest::init_execution_context(const GuestMemory& memory, uint32_t graph, uint32_t result) {
  const GuestMemory::Result handle = memory.result(result);
  const LoadedGraph& loaded = find(graphs_, graph);
  handle.set(add(contexts_, [&] { return loaded; }));
}

void Guest::finalize_execution_context(const GuestMemory& /*memory*/, uint32_t context) {
  find(contexts_, context);
  contexts_.entries.erase(context);
}

void Guest::set_input(const GuestMemory& memory, uint32_t context, uint32_t index,
                      uint32_t tensor) {
  copy_input(find(contexts_, context).binding, index, memory, tensor);
}

void Guest::compute(const GuestMemory& /*memory*/, uint32_t context) {
  Binding& binding = find(contexts_, context).binding;
  try {
    binding.run();
  } catch (const Error& error) {
    // No argument of this call is at fault, and the model has loaded.
    if (error.code() != ErrorCode::bad_input && error.code() != ErrorCode::invalid_model) throw;
    throw Refusal(Errno::runtime_error, error.what());
  }
}

void Guest::get_output(const GuestMemory& memory, uint32_t context, uint32_t index, uint32_t buffer,
                       uint32_t capacity, uint32_t result) {
  const Binding& binding = find(contexts_, context).binding;
  const GuestMemory::Result written = memory.result(result);
  const std::span<std::byte> room = memory.bytes(buffer, capacity, "the buffer");
  const size_t count = binding.session().model().outputs().size();
  require(index < count, "there is no output {}, since the model has {}", index, count);
  if (!binding.has_outputs())
    refuse(Errno::runtime_error, "there are no outputs until compute succeeds");

  const Array& output = binding.output(index);
  if (!output.has_value())
    fail(ErrorCode::unsupported, "output {} is state, which stays in the context", index);
  // Their elements are addresses in the host.
  if (output.dtype() == DType::string)
    fail(ErrorCode::unsupported, "output {} holds strings, which wasi-nn lacks", index);

  const int64_t size = output.byte_size();
  if (size <= capacity) std::ranges::copy(output.bytes(), room.begin());
  written.set(std::min<int64_t>(size, std::numeric_limits<uint32_t>::max()));
  if (size > capacity) {
    refuse(Errno::too_large, "output {} has {} bytes, and the buffer only {}", index, size,
           capacity);
  }
}

}  // namespace tercel::wasi_nn
