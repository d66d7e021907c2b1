#include "serve/http/documents.h"

#include <nlohmann/json.hpp>

#include "serve/extensions.h"
#include "serve/text.h"

namespace tercel::serve::http {
namespace {

using Json = nlohmann::ordered_json;

Json tensor_metadata(std::span<const TensorInfo> tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    list.push_back(
        {{"name", tensor.name}, {"datatype", tensor.datatype()}, {"shape", tensor.shape}});
  }
  return list;
}

Json tensor_config(const ModelInfo& model, std::span<const TensorInfo> tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    const std::string_view type = !tensor.has_dtype               ? "INVALID"
                                  : tensor.dtype == DType::string ? "STRING"
                                                                  : tensor.datatype();
    const std::span<const int64_t> dims = config_dims(model, tensor);
    list.push_back(
        {{"name", tensor.name}, {"data_type", fmt::format("TYPE_{}", type)}, {"dims", dims}});
    if (tensor.optional) list.back()["optional"] = true;
  }
  return list;
}

Json duration_stat(int64_t count, int64_t nanoseconds) {
  return {{"count", count}, {"ns", nanoseconds}};
}

Json duration_stat(const Histogram& histogram) {
  return duration_stat(histogram.count(), histogram.nanoseconds);
}

}  // namespace

std::string server_metadata() {
  return Json{
      {"name", server_name}, {"version", server_version()}, {"extensions", server_extensions}}
      .dump();
}

std::string model_metadata(const ModelInfo& model) {
  return Json{{"name", model.name},
              {"versions", Json::array({model.version})},
              {"platform", model.platform},
              {"inputs", tensor_metadata(model.signature.inputs)},
              {"outputs", tensor_metadata(model.signature.outputs)}}
      .dump();
}

std::string model_readiness(const ModelInfo& model) {
  return Json{{"name", model.name}, {"ready", true}}.dump();
}

std::string model_config(const ModelInfo& model) {
  const bool is_batched = model.batching.largest > 1;
  Json config{{"name", model.name},
              {"platform", model.platform},
              {"backend", one_line(model.session.stats().backend)},
              {"max_batch_size", is_batched ? model.batching.largest : 0},
              {"input", tensor_config(model, model.signature.inputs)},
              {"output", tensor_config(model, model.signature.outputs)}};
  if (is_batched) {
    config["dynamic_batching"]["max_queue_delay_microseconds"] =
        model.batching.longest_wait.count();
  }
  return config.dump();
}

std::string model_statistics(std::span<const std::shared_ptr<const ModelInfo>> models) {
  Json list = Json::array();
  for (const auto& model : models) {
    const Metrics& metrics = *model->metrics;
    const Json untimed = duration_stat(metrics.running.count(), 0);
    list.push_back({{"name", model->name},
                    {"version", model->version},
                    {"last_inference", metrics.last_success()},
                    {"inference_count", metrics.rows.load()},
                    {"execution_count", metrics.running.count()},
                    {"inference_stats",
                     {{"success", duration_stat(metrics.latency)},
                      {"fail", duration_stat(metrics.failure_count(), 0)},
                      {"queue", duration_stat(metrics.waiting)},
                      {"compute_input", untimed},
                      {"compute_infer", duration_stat(metrics.running)},
                      {"compute_output", untimed}}},
                    {"batch_stats", Json::array()}});
  }
  return Json{{"model_stats", list}}.dump();
}

std::string repository_index(std::span<const ModelStatus> models, bool only_ready) {
  Json list = Json::array();
  for (const ModelStatus& status : models) {
    if (only_ready && !status.model) continue;
    list.push_back({{"name", status.name},
                    {"state", status.model ? "READY" : "UNAVAILABLE"},
                    {"reason", one_line(status.reason)}});
    if (status.model) list.back()["version"] = status.model->version;
  }
  return list.dump();
}

}  // namespace tercel::serve::http
