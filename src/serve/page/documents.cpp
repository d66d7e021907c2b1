#include "serve/page/documents.h"

#include <nlohmann/json.hpp>

namespace tercel::serve::page {
namespace {

using Json = nlohmann::json;

constexpr size_t most_description_bytes = 1000;

/// A model file's strings may hold any bytes.
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json model_status(const ModelStatus& status) {
  const Metrics& metrics = *status.metrics;
  const LiveLatency live = metrics.live();
  return {{"name", status.name},
          {"ready", status.model != nullptr},
          {"reason", status.reason},
          {"loads", metrics.loads.load()},
          {"answered", metrics.latency.count()},
          {"failed", metrics.failure_count()},
          {"pending", metrics.pending.load()},
          {"samples", live.samples},
          {"per_second", live.per_second},
          {"p50", live.p50},
          {"p90", live.p90},
          {"p99", live.p99}};
}

/// `declared` has the names of the axes, for as many of the tensors as it goes.
Json tensor_list(std::span<const TensorInfo> tensors, std::span<const ValueInfo> declared = {}) {
  Json list = Json::array();
  for (size_t i = 0; i < tensors.size(); ++i) {
    Json axes = Json::array();
    if (i < declared.size() && declared[i].shape) {
      for (const Dimension& axis : *declared[i].shape) axes.push_back(axis.name);
    }
    list.push_back({{"name", tensors[i].name},
                    {"datatype", tensors[i].datatype()},
                    {"shape", tensors[i].shape},
                    {"shape_label", tensors[i].shape_label},
                    {"axes", axes},
                    {"optional", tensors[i].optional}});
  }
  return list;
}

}  // namespace

std::string status_of(const Service& service) {
  Json models = Json::array();
  for (const ModelStatus& status : service.index()) models.push_back(model_status(status));
  return to_text({{"version", server_version()}, {"ready", service.ready()}, {"models", models}});
}

std::string description_of(const ModelInfo& model) {
  const Model& file = model.session.model();
  const ModelSummary summary = file.summary();
  const SessionStats stats = model.session.stats();
  Json operators = Json::array();
  for (const auto& [name, count] : summary.operators) {
    operators.push_back({{"name", name}, {"count", count}});
  }
  const std::chrono::duration<double> wait = model.batching.longest_wait;
  return to_text(
      {{"name", model.name},
       {"version", model.version},
       {"format", summary.format},
       {"description", file.metadata().description.substr(0, most_description_bytes)},
       {"weight_count", summary.weight_count},
       {"weight_bytes", summary.weight_bytes},
       {"device", stats.device},
       {"backend", stats.backend},
       {"batching", {{"largest", model.batching.largest}, {"longest_wait", wait.count()}}},
       {"inputs", tensor_list(model.signature.inputs, file.inputs())},
       {"outputs", tensor_list(model.signature.outputs)},
       {"operators", operators}});
}

}  // namespace tercel::serve::page
