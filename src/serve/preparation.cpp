#include "serve/preparation.h"

#include "program/declarations.h"
#include "serve/text.h"
#include "tercel/analysis.h"
#include "tercel/error.h"

namespace tercel::serve {
namespace {

std::string platform_of(Encoding encoding) {
  switch (encoding) {
    case Encoding::onnx: return "onnx_onnxv1";
    case Encoding::openvino: return "openvino_ir";
    case Encoding::tflite: return "tensorflow_lite";
    case Encoding::pytorch: return "pytorch_export";
    default: return std::string(name_of(encoding));
  }
}

Session planned_session(const Model& model, SessionOptions options) {
  Session plain = model.prepare(options);
  if (!is_native(plain) || !carried_state(model).empty()) return plain;
  const std::vector<Shape> shapes = likely_shapes(model, 1);
  for (size_t i = 0; i < shapes.size(); ++i) options.shapes[model.inputs()[i].name] = shapes[i];
  try {
    return model.prepare(options);
  } catch (const Error& error) {
    if (have_fixed_shapes(model.inputs()) || error.code() == ErrorCode::invalid_model) throw;
    return plain;  // a guess was wrong
  }
}

/// Each batch is checked for its own shapes. This only spares a hopeless model the wait.
std::optional<std::string> obstacle_at_load(const Model& model, const Signature& signature) {
  if (model.inputs().empty()) return "it has no inputs";
  for (const TensorInfo& input : std::span(signature.inputs).first(model.inputs().size())) {
    if (input.shape.empty() || input.shape[0] >= 0)
      return fmt::format("input {} has no open first axis", in_quotes(input.name));
    if (input.dtype == DType::string)
      return fmt::format("input {} holds strings", in_quotes(input.name));
  }
  try {
    return obstacle_to_batching(model, likely_shapes(model, 2));
  } catch (const Error& error) {
    if (have_fixed_shapes(model.inputs(), 1)) return error.what();
    return std::nullopt;  // a guess was wrong
  }
}

Batching batching_for(const Model& model, const Signature& signature, const Settings& settings) {
  auto found = settings.batching.find(model.name());
  if (found == settings.batching.end()) found = settings.batching.find("");
  if (found == settings.batching.end() || found->second.largest == 1) return {};
  const std::optional<std::string> obstacle = obstacle_at_load(model, signature);
  if (!obstacle) return found->second;
  log_line(fmt::format("warning: {} is not batched: {}", in_quotes(model.name()), *obstacle));
  return {};
}

}  // namespace

ModelInfo prepare_to_serve(const Model& model, std::string version, const Settings& settings,
                           std::shared_ptr<Metrics> metrics) {
  Signature signature = signature_of(model);
  Session session = planned_session(model, settings.session);
  const Batching batching = batching_for(model, signature, settings);
  return {.name = model.name(),
          .version = std::move(version),
          .platform = platform_of(model.encoding()),
          .signature = std::move(signature),
          .batching = batching,
          .session = std::move(session),
          .metrics = std::move(metrics)};
}

bool is_native(const Session& session) {
  const SessionStats stats = session.stats();
  return stats.device == "cpu" && stats.backend == "native";
}

Session narrowed(const Session& session) {
  if (!is_native(session) || session.stats().threads == 1) return session;
  SessionOptions options = session.options();
  options.threads = 1;
  options.backend = "native";
  return session.model().prepare(options);
}

}  // namespace tercel::serve
