#pragma once

// Loading and preparing in one step, in the terms of wasi-nn and of tercel.h:
//
//   Binding context =
//   GraphBuilder().target(ExecutionTarget::gpu).build_from_files({path}).context();

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/binding.h"
#include "tercel/error.h"
#include "tercel/model.h"

namespace tercel {

/// The devices "cpu", "gpu", "tpu" and "auto". Only a plug-in can serve a TPU.
enum class ExecutionTarget : uint8_t { cpu, gpu, tpu, automatic };

/// The `bad_input` for a name that is not in a registry.
class UnknownModel : public Error {
 public:
  explicit UnknownModel(std::string_view name);
};

/// Loaded models, by names that mean nothing elsewhere. Copies share it. Thread-safe.
///
/// It keeps the plans and packed weights of each name's latest build, for the next one that has
/// the same settings.
class ModelRegistry {
 public:
  ModelRegistry();

  /// Replaces any model of that name. Graphs that were built from it go on working.
  void add(std::string name, Model model);
  /// Whether there was one.
  bool remove(std::string_view name);

  std::optional<Model> find(std::string_view name) const;
  /// In order.
  std::vector<std::string> names() const;

 private:
  friend class GraphBuilder;
  struct State;

  std::shared_ptr<State> state_;
};

/// A model that is ready for a device. Copies share it. Thread-safe.
class BuiltGraph {
 public:
  const Model& model() const { return session_.model(); }
  const Session& session() const { return session_; }

  /// The one that was found, and so never `autodetect` for a model from files.
  Encoding encoding() const { return model().encoding(); }
  /// What it runs on. That is `automatic` only for a device of another kind, such as an NPU.
  ExecutionTarget target() const { return target_; }

  /// Contexts share weights and plans, and may outlive the graph. Each has its own inputs,
  /// outputs, state and statistics.
  Binding context() const { return Binding(session_.clone()); }

 private:
  friend class GraphBuilder;
  explicit BuiltGraph(Session session);

  Session session_;
  ExecutionTarget target_;
};

/// By default, it detects the encoding and targets the CPU. Settings are checked by a build, which
/// leaves the builder as it is.
class GraphBuilder {
 public:
  // As in `LoadOptions`.
  GraphBuilder& encoding(Encoding encoding);
  GraphBuilder& signature(std::string signature);
  GraphBuilder& name(std::string name);
  GraphBuilder& valid_backends(std::string device, std::vector<std::string> backends);

  /// Of this and `device`, the later call counts.
  GraphBuilder& target(ExecutionTarget target);

  // As in `SessionOptions`.
  GraphBuilder& device(std::string device);
  GraphBuilder& threads(std::optional<int> threads);
  GraphBuilder& precision(std::string precision);
  GraphBuilder& backend(std::string backend);
  GraphBuilder& backend_option(std::string key, std::string value);
  GraphBuilder& check_backend(bool check);
  GraphBuilder& state(std::string output, std::string input);
  GraphBuilder& record_times(bool record = true);
  GraphBuilder& on_warning(std::function<void(std::string_view)> handler);

  /// From a file, a folder, or the files of one model, such as OpenVINO's .xml and .bin.
  BuiltGraph build_from_files(const std::vector<std::filesystem::path>& paths) const;
  /// The same from memory, to which it keeps no reference. It opens no file that a model names.
  BuiltGraph build_from_bytes(const std::vector<std::span<const std::byte>>& blobs) const;
  /// Throws `UnknownModel`. The model is loaded already, so an encoding, signature, name or valid
  /// backends that are set here must be the ones that it has.
  BuiltGraph build_from_name(const ModelRegistry& registry, std::string_view name) const;

  /// Only loads, as for a registry.
  Model load(std::span<const ModelPart> parts) const;

 private:
  friend class ModelRegistry;

  /// What two builds must have in common to share a session.
  struct Settings {
    std::string device = "cpu";
    std::optional<int> threads;
    std::string precision = "native";
    std::string backend;
    std::map<std::string, std::string> backend_options;
    bool check_backend = true;
    std::map<std::string, std::string> state;
    bool record_times = false;

    bool operator==(const Settings&) const = default;
  };

  Session prepare(const Model& model) const;

  LoadOptions load_options_;
  Settings settings_;
  std::function<void(std::string_view)> on_warning_;
};

}  // namespace tercel
