#include "serve/grpc/documents.h"

#include <algorithm>
#include <array>

#include "serve/extensions.h"
#include "serve/grpc/writer.h"
#include "serve/text.h"

namespace tercel::serve::rpc {
namespace {

/// Its number in Triton's DataType.
int32_t config_type(DType dtype) {
  using enum DType;
  constexpr std::array from_one{boolean, u8,  u16, u32, u64, i8,     i16,
                                i32,     i64, f16, f32, f64, string, bf16};
  return 1 + static_cast<int32_t>(std::ranges::find(from_one, dtype) - from_one.begin());
}

void add_config_tensors(Writer& config, Field field, Field dims_field, const ModelInfo& model,
                        std::span<const TensorInfo> tensors) {
  for (const TensorInfo& info : tensors) {
    Writer entry(config, field);
    add_text(entry, tensor::name, info.name);
    entry.add_enum(config_tensor::data_type, info.has_dtype ? config_type(info.dtype) : 0);
    const std::span<const int64_t> dims = config_dims(model, info);
    entry.add_packed_int64(dims_field, dims.begin(), dims.end());
    if (info.optional) entry.add_bool(config_tensor::optional, true);
  }
}

void add_config(Writer config, const ModelInfo& model) {
  add_text(config, model_config::name, model.name);
  add_text(config, model_config::platform, model.platform);
  add_text(config, model_config::backend, one_line(model.session.stats().backend));
  add_config_tensors(config, model_config::input, config_tensor::input_dims, model,
                     model.signature.inputs);
  add_config_tensors(config, model_config::output, config_tensor::output_dims, model,
                     model.signature.outputs);
  if (model.batching.largest == 1) return;
  config.add_int64(model_config::max_batch_size, model.batching.largest);
  Writer(config, model_config::dynamic_batching)
      .add_int64(dynamic_batching::max_queue_delay_microseconds,
                 model.batching.longest_wait.count());
}

void add_statistics(Writer entry, const ModelInfo& model) {
  const Metrics& metrics = *model.metrics;
  add_text(entry, model_id::name, model.name);
  add_text(entry, model_id::version, model.version);
  entry.add_int64(model_statistics::last_inference, metrics.last_success());
  entry.add_int64(model_statistics::inference_count, metrics.rows);
  entry.add_int64(model_statistics::execution_count, metrics.running.count());

  Writer durations(entry, model_statistics::inference_stats);
  const auto add = [&](Field field, int64_t count, int64_t nanoseconds) {
    Writer duration(durations, field);
    duration.add_int64(statistic_duration::count, count);
    duration.add_int64(statistic_duration::nanoseconds, nanoseconds);
  };
  add(infer_statistics::success, metrics.latency.count(), metrics.latency.nanoseconds);
  add(infer_statistics::fail, metrics.failure_count(), 0);
  add(infer_statistics::queue, metrics.waiting.count(), metrics.waiting.nanoseconds);
  add(infer_statistics::compute_input, metrics.running.count(), 0);
  add(infer_statistics::compute_infer, metrics.running.count(), metrics.running.nanoseconds);
  add(infer_statistics::compute_output, metrics.running.count(), 0);
}

}  // namespace

std::string write_flag(bool value) {
  std::string bytes;
  Writer(bytes).add_bool(only_field, value);
  return bytes;
}

std::string write_server_metadata() {
  std::string bytes;
  Writer message(bytes);
  add_text(message, server_metadata::name, server_name);
  add_text(message, server_metadata::version, server_version());
  for (const std::string_view extension : server_extensions) {
    add_text(message, server_metadata::extensions, extension);
  }
  return bytes;
}

std::string write_model_metadata(const ModelInfo& model) {
  std::string bytes;
  Writer message(bytes);
  add_text(message, model_id::name, model.name);
  add_text(message, model_id::version, model.version);
  add_text(message, model_metadata::platform, model.platform);
  for (const TensorInfo& info : model.signature.inputs) {
    add_tensor(message, model_metadata::inputs, info.name, info.datatype(), info.shape);
  }
  for (const TensorInfo& info : model.signature.outputs) {
    add_tensor(message, model_metadata::outputs, info.name, info.datatype(), info.shape);
  }
  return bytes;
}

std::string write_model_config(const ModelInfo& model) {
  std::string bytes;
  Writer message(bytes);
  add_config({message, only_field}, model);
  return bytes;
}

std::string write_statistics(std::span<const ModelStatus> models) {
  std::string bytes;
  Writer message(bytes);
  for (const ModelStatus& status : models) {
    if (status.model) add_statistics({message, only_field}, *status.model);
  }
  return bytes;
}

std::string write_index(std::span<const ModelStatus> models, bool only_ready) {
  std::string bytes;
  Writer message(bytes);
  for (const ModelStatus& status : models) {
    if (only_ready && !status.model) continue;
    Writer entry(message, only_field);
    add_text(entry, model_id::name, status.name);
    if (status.model) add_text(entry, model_id::version, status.model->version);
    add_text(entry, model_index::state, status.model ? "READY" : "UNAVAILABLE");
    add_text(entry, model_index::reason, one_line(status.reason));
  }
  return bytes;
}

}  // namespace tercel::serve::rpc
