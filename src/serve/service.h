#pragma once

// What every front end serves. Any number of threads may call any of this.

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "serve/metrics.h"
#include "serve/request.h"
#include "serve/settings.h"
#include "serve/signature.h"

namespace tercel::serve {

inline constexpr std::string_view server_name = "tercel";
inline constexpr std::array<std::string_view, 5> server_extensions{
    "binary_tensor_data", "model_configuration", "model_repository", "schedule_policy",
    "statistics"};
std::string_view server_version();

/// One load of a model. It never changes: a replacement is another.
struct ModelInfo {
  std::string name;      ///< Valid UTF-8, as are the names in its signature.
  std::string version;   ///< "1", or the number of its folder in NAME/NUMBER/model.*.
  std::string platform;  ///< Such as "onnx_onnxv1".
  Signature signature;
  /// As in effect, which is not at all for a model whose rows cannot be shown independent.
  Batching batching;
  Session session;  ///< For its `model()` and `stats()`. Runs go through `Service::submit`.
  std::shared_ptr<Metrics> metrics;
};

/// A row of the repository's index.
struct ModelStatus {
  std::string name;
  std::shared_ptr<const ModelInfo> model;  ///< Null unless it is being served.
  std::string reason;                      ///< Why it is not, or why its last replacement failed.
  std::shared_ptr<Metrics> metrics;
};

class Service {
 public:
  /// Loads every model, or throws.
  explicit Service(Settings settings);
  ~Service();

  const Settings& settings() const;
  /// False once it drains.
  bool ready() const;

  /// By name.
  std::vector<ModelStatus> index() const;
  /// An empty version is whichever is served. Throws `not_found`, and names what there is.
  std::shared_ptr<const ModelInfo> find(std::string_view name, std::string_view version = {}) const;

  /// Checks the request against the signature, and queues or runs it. Every refusal goes to `done`.
  /// It blocks for no longer than a tiny model takes. A front end that cannot even decode a request
  /// tells `model->metrics` itself.
  void submit(const std::shared_ptr<const ModelInfo>& model, Request request);

  /// Is called once, on the thread that loads, with nothing for success.
  using Loaded = std::function<void(std::optional<Failure>)>;
  /// Reads a model that the paths hold, anew. Until that succeeds, the old one serves.
  void load(std::string name, Loaded done);
  /// Requests that were accepted still run.
  void unload(std::string name, Loaded done);
  /// Looks through the paths again, and reads every model anew.
  void load_all();

  /// From now on it is not ready, and no batch waits to fill. It still takes requests: the front
  /// ends decide which.
  void begin_drain();
  /// Fails what still waits or runs with `unavailable`, and waits for a load that is under way.
  /// Every `done` has then returned.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tercel::serve
