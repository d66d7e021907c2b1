#include "serve/grpc/methods.h"

#include <algorithm>
#include <array>

#include "serve/extensions.h"
#include "serve/grpc/documents.h"
#include "serve/grpc/inference.h"
#include "serve/grpc/schema.h"
#include "tercel/error.h"

namespace tercel::serve::rpc {
namespace {

constexpr std::string_view service_path = "/inference.GRPCInferenceService/";

std::string server_live(Service&, Message) { return write_flag(true); }
std::string server_ready(Service& service, Message) { return write_flag(service.ready()); }
std::string describe_server(Service&, Message) { return write_server_metadata(); }

std::string model_ready(Service& service, Message request) {
  try {
    model_in(service, request);
    return write_flag(true);
  } catch (const Failure&) {
    return write_flag(false);
  }
}

std::string describe_model(Service& service, Message request) {
  return write_model_metadata(*model_in(service, request));
}

std::string configuration(Service& service, Message request) {
  return write_model_config(*model_in(service, request));
}

std::string statistics(Service& service, Message request) {
  if (request.text(model_id::name).empty()) return write_statistics(service.index());
  return write_statistics(std::array{ModelStatus{.model = model_in(service, request)}});
}

std::string list_models(Service& service, Message request) {
  return write_index(service.index(), request.integer(index_request::ready) != 0);
}

template <std::string (*Respond)(Service&, Message)>
void at_once(Service& service, const Exchange& exchange) {
  exchange.reply(Respond(service, Message(exchange.message)));
}

Service::Loaded reply_when_done(const Exchange& exchange) {
  return [reply = exchange.reply](const std::optional<Failure>& failure) {
    reply(failure ? Answer(*failure) : Answer(std::string()));
  };
}

void load(Service& service, const Exchange& exchange) {
  const Message request(exchange.message);
  for (const Message entry : request.messages(repository_request::parameters)) {
    refuse_load_parameter(entry.text(map_entry::key));
  }
  service.load(std::string(request.text(repository_request::model_name)),
               reply_when_done(exchange));
}

void unload(Service& service, const Exchange& exchange) {
  service.unload(std::string(Message(exchange.message).text(repository_request::model_name)),
                 reply_when_done(exchange));
}

constexpr Method methods[] = {
    {"ModelInfer", infer},
    {"ModelStreamInfer", infer_in_stream, true},
    {"ServerLive", at_once<server_live>},
    {"ServerReady", at_once<server_ready>},
    {"ServerMetadata", at_once<describe_server>},
    {"ModelReady", at_once<model_ready>},
    {"ModelMetadata", at_once<describe_model>},
    {"ModelConfig", at_once<configuration>},
    {"ModelStatistics", at_once<statistics>},
    {"RepositoryIndex", at_once<list_models>},
    {"RepositoryModelLoad", load},
    {"RepositoryModelUnload", unload},
};

}  // namespace

const Method& method_at(std::string_view path) {
  if (path.starts_with(service_path)) {
    const auto* found = std::ranges::find(methods, path.substr(service_path.size()), &Method::name);
    if (found != std::end(methods)) return *found;
  }
  refuse(Fault::unsupported, "the server has no method {}", in_quotes(path));
}

void answer(Service& service, const Method& method, const Exchange& exchange) {
  try {
    method.start(service, exchange);
  } catch (...) {
    exchange.reply(failure_to_read());
  }
}

std::shared_ptr<const ModelInfo> model_in(const Service& service, Message request) {
  return service.find(request.text(model_id::name), request.text(model_id::version));
}

Failure failure_to_read() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_model) return current_failure();
    return {Fault::bad_request, fmt::format("cannot read the request: {}", error.what())};
  } catch (...) {
    return current_failure();
  }
}

}  // namespace tercel::serve::rpc
