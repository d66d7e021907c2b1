#include "serve/http/router.h"

#include <algorithm>
#include <charconv>

#include "serve/extensions.h"
#include "serve/http/compression.h"
#include "serve/http/documents.h"
#include "serve/http/inference.h"
#include "serve/http/json_reader.h"
#include "serve/http/origin.h"
#include "serve/prometheus.h"

namespace tercel::serve::http {
namespace {

/// The parts of a target's path, decoded. A slash at its end counts for nothing.
std::vector<std::string> segments_of(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  if (!path.starts_with('/'))
    refuse(Fault::bad_request, "expected a path, received {}", in_quotes(target));
  std::vector<std::string> segments;
  segments.reserve(6);
  for (size_t at = 0; at < path.size(); ++at) {
    if (path[at] == '/') {
      if (at + 1 < path.size()) segments.emplace_back();
    } else if (path[at] == '%') {
      const std::string_view digits = path.substr(at + 1, 2);
      uint8_t byte = 0;
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
        refuse(Fault::bad_request, "the path {} has a malformed escape", in_quotes(path));
      segments.back() += static_cast<char>(byte);
      at += 2;
    } else {
      segments.back() += path[at];
    }
  }
  return segments;
}

/// Has `read` read one member of a body that may lack it, or be empty.
template <class Read>
void read_member(const Message& message, std::string_view name, const Read& read) {
  if (message.body.empty()) return;
  JsonReader json(message.body);
  json.object([&](std::string_view key) { key == name ? read(json) : json.skip(); });
  json.expect_end();
}

Service::Loaded answer_to_load(const Reply& reply) {
  return [reply](const std::optional<Failure>& failure) {
    reply(failure ? error_response(*failure) : json_response("{}"));
  };
}

template <class Make>
Response response_or_error(const Make& make) {
  try {
    return make();
  } catch (...) {
    return error_response(current_failure());
  }
}

Response response_for(Document document) {
  Response response{.body = std::move(document.body)};
  response.add_header("Content-Type", document.content_type);
  for (const auto& [name, value] : document.headers) response.add_header(name, value);
  return response;
}

}  // namespace

Router::Router(Service& service, std::vector<PageRoute> page, bool checks_host, Offload offload)
    : service_(service), checks_host_(checks_host), offload_(std::move(offload)) {
  add_for_model("POST", "/infer", [this](Call& call) { infer(call); });
  add_model_routes();
  add_server_routes();
  add_repository_routes();
  for (PageRoute& route : page) add_page(std::move(route));
}

void Router::admit(const Message& message) const {
  if (checks_host_) check_host(message, service_.settings().allowed_hosts);
  check_origin(message);
}

void Router::handle(Message message, const Reply& reply) const {
  try {
    std::vector<std::string> segments = segments_of(message.target);
    const std::string_view method = message.method == "HEAD" ? "GET" : message.method.c_str();
    const auto fits = [](std::string_view part, std::string_view segment) {
      return part == "*" || part == segment;
    };
    const auto route = std::ranges::find_if(routes_, [&](const Route& each) {
      return std::ranges::equal(each.pattern, segments, fits);
    });
    if (route == routes_.end())
      refuse(Fault::not_found, "the server has no path {}", in_quotes(message.target));
    if (route->method != method) {
      Response response = error_response(405, fmt::format("expected the method {}, received {}",
                                                          route->method, in_quotes(method)));
      response.add_header("Allow", route->method);
      reply(std::move(response));
      return;
    }
    decompress(message, service_.settings().max_request_bytes);
    Call call{message, {}, reply};
    for (size_t i = 0; i < segments.size(); ++i) {
      if (route->pattern[i] == "*") call.stars.push_back(std::move(segments[i]));
    }
    route->handler(call);
  } catch (...) {
    reply(error_response(current_failure()));
  }
}

void Router::add(std::string_view method, std::string_view pattern, Handler handler) {
  routes_.push_back({method, segments_of(pattern), std::move(handler)});
}

void Router::add_for_model(std::string_view method, std::string_view ending,
                           const Handler& handler) {
  add(method, fmt::format("/v2/models/*{}", ending), handler);
  add(method, fmt::format("/v2/models/*/versions/*{}", ending), handler);
}

void Router::add_server_routes() {
  add("GET", "/v2", [](Call& call) { call.reply(json_response(server_metadata())); });
  add("GET", "/v2/health/live", [](Call& call) { call.reply(json_response(R"({"live":true})")); });
  add("GET", "/v2/health/ready", [this](Call& call) {
    if (!service_.ready()) throw stopping();
    call.reply(json_response(R"({"live":true,"ready":true})"));
  });
  add("GET", "/metrics", [this](Call& call) {
    call.reply(response_for(
        {"text/plain; version=0.0.4; charset=utf-8", prometheus_text(service_.index())}));
  });
}

void Router::add_model_routes() {
  add("GET", "/v2/models/stats", [this](Call& call) {
    std::vector<std::shared_ptr<const ModelInfo>> models;
    for (const ModelStatus& status : service_.index()) {
      if (status.model) models.push_back(status.model);
    }
    call.reply(json_response(model_statistics(models)));
  });
  add_for_model("GET", "/stats", [this](Call& call) {
    call.reply(json_response(model_statistics(std::array{model_of(call)})));
  });
  const auto describing = [this](std::string (*describe)(const ModelInfo&)) {
    return [this, describe](Call& call) { call.reply(json_response(describe(*model_of(call)))); };
  };
  add_for_model("GET", "", describing(model_metadata));
  add_for_model("GET", "/ready", describing(model_readiness));
  add_for_model("GET", "/config", describing(model_config));
}

void Router::add_repository_routes() {
  add("POST", "/v2/repository/index", [this](Call& call) {
    bool only_ready = false;
    read_member(call.message, "ready", [&](JsonReader& json) { only_ready = json.boolean(); });
    call.reply(json_response(repository_index(service_.index(), only_ready)));
  });
  add("POST", "/v2/repository/models/*/load", [this](Call& call) {
    read_member(call.message, "parameters", [](JsonReader& json) {
      json.object([](std::string_view name) { refuse_load_parameter(name); });
    });
    service_.load(call.stars[0], answer_to_load(call.reply));
  });
  add("POST", "/v2/repository/models/*/unload",
      [this](Call& call) { service_.unload(call.stars[0], answer_to_load(call.reply)); });
}

void Router::add_page(PageRoute route) {
  const auto page = std::make_shared<const PageRoute>(std::move(route));
  add("GET", page->pattern, [this, page](Call& call) {
    const auto answer = [page, reply = call.reply, star = call.stars.empty() ? "" : call.stars[0]] {
      reply(response_or_error([&] { return response_for(page->answer(star)); }));
    };
    page->slow ? offload_(answer) : answer();
  });
}

std::shared_ptr<const ModelInfo> Router::model_of(const Call& call) const {
  return service_.find(call.stars[0], call.stars.size() > 1 ? call.stars[1] : "");
}

void Router::infer(Call& call) const {
  const std::shared_ptr<const ModelInfo> model = model_of(call);
  AnswerForm form;
  Request request;
  try {
    request = decode_request(call.message, form);
  } catch (...) {
    model->metrics->record_failure(current_failure().fault());
    throw;
  }
  request.cancelled = std::move(call.message.cancelled);
  request.done = [model, form = std::move(form), reply = call.reply,
                  encoding = std::move(call.message.accept_encoding)](const Outcome& outcome) {
    reply(response_or_error([&] {
      if (const auto* failure = std::get_if<Failure>(&outcome)) return error_response(*failure);
      Response response = encode_response(*model, form, std::get<NamedArrays>(outcome));
      compress(response, encoding);
      return response;
    }));
  };
  service_.submit(model, std::move(request));
}

}  // namespace tercel::serve::http
