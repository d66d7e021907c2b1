#pragma once

// The methods of inference.GRPCInferenceService, from the bytes of a message to those of its
// answer.

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "formats/message.h"
#include "serve/service.h"

namespace tercel::serve::rpc {

using Answer = std::variant<std::string, Failure>;

/// One message from a client, and the way back.
struct Exchange {
  /// Lasts only until the method returns.
  std::string_view message;
  /// What is left until the call's deadline, if it has one.
  std::optional<std::chrono::microseconds> time_left;
  std::shared_ptr<const std::atomic<bool>> cancelled;
  std::function<void(Answer)> reply;
};

struct Method {
  std::string_view name;
  /// Either throws, or sees to it that there is one reply, now or later.
  void (*start)(Service&, const Exchange&);
  /// Whether a call carries any number of messages, each with an answer.
  bool streams = false;
};

/// Takes a path such as "/inference.GRPCInferenceService/ServerLive". Throws if there is none.
const Method& method_at(std::string_view path);

/// Replies exactly once, now or later, and never throws.
void answer(Service& service, const Method& method, const Exchange& exchange);

/// The model that a request names.
std::shared_ptr<const ModelInfo> model_in(const Service& service, Message request);

/// The exception that is being handled, where it may come from reading a client's message.
Failure failure_to_read();

}  // namespace tercel::serve::rpc
