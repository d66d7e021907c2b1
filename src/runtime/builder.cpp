#include "tercel/builder.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "core/fail.h"
#include "core/fork_delay.h"
#include "runtime/backend_table.h"
#include "runtime/model_state.h"

namespace tercel {
namespace {

// In the order of ExecutionTarget.
constexpr std::array<std::string_view, 4> target_devices{"cpu", "gpu", "tpu", "auto"};

ExecutionTarget target_of(std::string_view device) {
  const auto* found = std::ranges::find(target_devices, kind_of_device(device));
  if (found == target_devices.end()) return ExecutionTarget::automatic;
  return static_cast<ExecutionTarget>(found - target_devices.begin());
}

ExecutionTarget target_of(const Session& session) {
  // A plug-in may give a device any name, so the kind that was asked for comes first.
  const ExecutionTarget asked = target_of(session.options().device);
  return asked != ExecutionTarget::automatic ? asked : target_of(session.stats().device);
}

/// A setting that only loading can follow must not be ignored for a model that is loaded already.
void expect_loaded_with(const LoadOptions& wanted, const Model& model, std::string_view name) {
  if (wanted.encoding != Encoding::autodetect && wanted.encoding != model.encoding()) {
    fail(ErrorCode::invalid_model, "the model {:?} has the encoding {}, not {}", name,
         name_of(model.encoding()), name_of(wanted.encoding));
  }
  const auto expect_same = [&](std::string_view what, const auto& setting, const auto& loaded) {
    require(setting.empty() || setting == loaded, "the model {:?} was registered with another {}",
            name, what);
  };
  expect_same("signature", wanted.signature, model.state()->origin.options.signature);
  expect_same("name", wanted.name, model.name());
  expect_same("table of valid backends", wanted.valid_backends, model.valid_backends());
}

}  // namespace

UnknownModel::UnknownModel(std::string_view name)
    : Error(ErrorCode::bad_input, fmt::format("no model is registered as {:?}", name)) {}

struct ModelRegistry::State {
  struct Entry {
    explicit Entry(Model loaded) : model(std::move(loaded)) {}

    const Model model;
    /// Of the latest build. It never runs, so its clones start afresh.
    std::optional<Session> session;
    GraphBuilder::Settings settings;
  };

  std::shared_ptr<Entry> find(std::string_view name) {
    const ForkSafeLock lock(mutex);
    const auto found = entries.find(name);
    return found != entries.end() ? found->second : nullptr;
  }

  /// Also guards the entries' sessions and settings. Nothing slow happens under it.
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Entry>, std::less<>> entries;
};

ModelRegistry::ModelRegistry() : state_(std::make_shared<State>()) {}

void ModelRegistry::add(std::string name, Model model) {
  auto entry = std::make_shared<State::Entry>(std::move(model));
  const ForkSafeLock lock(state_->mutex);
  state_->entries[std::move(name)].swap(entry);
}

bool ModelRegistry::remove(std::string_view name) {
  decltype(state_->entries)::node_type removed;  // freed after the lock is
  const ForkSafeLock lock(state_->mutex);
  removed = state_->entries.extract(std::string(name));
  return !removed.empty();
}

std::optional<Model> ModelRegistry::find(std::string_view name) const {
  if (const auto entry = state_->find(name)) return entry->model;
  return std::nullopt;
}

std::vector<std::string> ModelRegistry::names() const {
  const ForkSafeLock lock(state_->mutex);
  std::vector<std::string> names;
  names.reserve(state_->entries.size());
  for (const auto& [name, entry] : state_->entries) names.push_back(name);
  return names;
}

BuiltGraph::BuiltGraph(Session session)
    : session_(std::move(session)), target_(target_of(session_)) {}

GraphBuilder& GraphBuilder::encoding(Encoding encoding) {
  load_options_.encoding = encoding;
  return *this;
}

GraphBuilder& GraphBuilder::signature(std::string signature) {
  load_options_.signature = std::move(signature);
  return *this;
}

GraphBuilder& GraphBuilder::name(std::string name) {
  load_options_.name = std::move(name);
  return *this;
}

GraphBuilder& GraphBuilder::valid_backends(std::string device, std::vector<std::string> backends) {
  load_options_.valid_backends[std::move(device)] = std::move(backends);
  return *this;
}

GraphBuilder& GraphBuilder::target(ExecutionTarget target) {
  settings_.device = target_devices.at(static_cast<size_t>(target));
  return *this;
}

GraphBuilder& GraphBuilder::device(std::string device) {
  settings_.device = std::move(device);
  return *this;
}

GraphBuilder& GraphBuilder::threads(std::optional<int> threads) {
  settings_.threads = threads;
  return *this;
}

GraphBuilder& GraphBuilder::precision(std::string precision) {
  settings_.precision = std::move(precision);
  return *this;
}

GraphBuilder& GraphBuilder::backend(std::string backend) {
  settings_.backend = std::move(backend);
  return *this;
}

GraphBuilder& GraphBuilder::backend_option(std::string key, std::string value) {
  settings_.backend_options[std::move(key)] = std::move(value);
  return *this;
}

GraphBuilder& GraphBuilder::check_backend(bool check) {
  settings_.check_backend = check;
  return *this;
}

GraphBuilder& GraphBuilder::state(std::string output, std::string input) {
  settings_.state[std::move(output)] = std::move(input);
  return *this;
}

GraphBuilder& GraphBuilder::record_times(bool record) {
  settings_.record_times = record;
  return *this;
}

GraphBuilder& GraphBuilder::on_warning(std::function<void(std::string_view)> handler) {
  on_warning_ = std::move(handler);
  return *this;
}

BuiltGraph GraphBuilder::build_from_files(const std::vector<std::filesystem::path>& paths) const {
  return BuiltGraph(prepare(load(std::vector<ModelPart>(paths.begin(), paths.end()))));
}

BuiltGraph GraphBuilder::build_from_bytes(
    const std::vector<std::span<const std::byte>>& blobs) const {
  return BuiltGraph(prepare(load(std::vector<ModelPart>(blobs.begin(), blobs.end()))));
}

BuiltGraph GraphBuilder::build_from_name(const ModelRegistry& registry,
                                         std::string_view name) const {
  const auto entry = registry.state_->find(name);
  if (!entry) throw UnknownModel(name);
  expect_loaded_with(load_options_, entry->model, name);

  std::optional<Session> session;
  if (const ForkSafeLock lock(registry.state_->mutex); entry->settings == settings_)
    session = entry->session;
  if (!session) {
    session = prepare(entry->model);
    std::optional<Session> replaced = session;
    Settings settings = settings_;
    const ForkSafeLock lock(registry.state_->mutex);
    entry->session.swap(replaced);
    entry->settings = std::move(settings);
  }
  return BuiltGraph(session->clone());
}

Model GraphBuilder::load(std::span<const ModelPart> parts) const {
  return tercel::load(parts, load_options_);
}

Session GraphBuilder::prepare(const Model& model) const {
  return model.prepare({.device = settings_.device,
                        .threads = settings_.threads,
                        .precision = settings_.precision,
                        .backend = settings_.backend,
                        .record_times = settings_.record_times,
                        .state = settings_.state,
                        .check_backend = settings_.check_backend,
                        .backend_options = settings_.backend_options,
                        .on_warning = on_warning_});
}

}  // namespace tercel
