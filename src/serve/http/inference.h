#pragma once

// An inference over HTTP: JSON, and the binary tensors that may follow it.

#include <string>
#include <vector>

#include "serve/http/message.h"
#include "serve/service.h"

namespace tercel::serve::http {

/// How a client wants its answer.
struct AnswerForm {
  std::optional<std::string> id;
  /// The outputs that say for themselves whether they are binary.
  std::vector<std::pair<std::string, bool>> binary;
  bool others_are_binary = false;
};

Request decode_request(const Message& message, AnswerForm& form);

Response encode_response(const ModelInfo& model, const AnswerForm& form,
                         const NamedArrays& outputs);

}  // namespace tercel::serve::http
