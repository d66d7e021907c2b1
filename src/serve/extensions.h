#pragma once

// What Triton's extensions to the protocol mean, over either transport.

#include <span>
#include <string_view>

#include "serve/service.h"

namespace tercel::serve {

/// Refuses the parameters of extensions that Tercel lacks. To ignore them would give a wrong
/// answer.
inline void check_parameter(std::string_view key) {
  if (key == "classification" || key == "shared_memory_region" || key == "sequence_id")
    refuse(Fault::unsupported, "the server does not support the parameter {}", in_quotes(key));
}

[[noreturn]] inline void refuse_load_parameter(std::string_view key) {
  refuse(Fault::unsupported, "a load reads the server's own files, and takes no {}",
         in_quotes(key));
}

/// A shape as a model's configuration has it: without the axis of a batch, if there are batches.
inline std::span<const int64_t> config_dims(const ModelInfo& model, const TensorInfo& tensor) {
  const bool has_batch_axis =
      model.batching.largest > 1 && tensor.has_rank && !tensor.optional && !tensor.shape.empty();
  return std::span(tensor.shape).subspan(has_batch_axis ? 1 : 0);
}

}  // namespace tercel::serve
