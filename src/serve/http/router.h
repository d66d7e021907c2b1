#pragma once

#include <functional>
#include <string>
#include <vector>

#include "serve/front_end.h"
#include "serve/http/message.h"

namespace tercel::serve::http {

/// Answers requests, and knows nothing of sockets. Thread-safe.
class Router {
 public:
  /// Runs a task on a thread that no connection waits for.
  using Offload = std::function<void(std::function<void()>)>;

  Router(Service& service, std::vector<PageRoute> page, bool checks_host, Offload offload);

  /// Throws if the request is refused for its headers, so that its body need not be read.
  void admit(const Message& message) const;
  void handle(Message message, const Reply& reply) const;

 private:
  /// A request, with the segments that its route's stars stand for.
  struct Call {
    Message& message;
    std::vector<std::string> stars;
    const Reply& reply;
  };
  using Handler = std::function<void(Call&)>;

  struct Route {
    std::string_view method;
    std::vector<std::string> pattern;
    Handler handler;
  };

  void add(std::string_view method, std::string_view pattern, Handler handler);
  /// With and without a version in the path.
  void add_for_model(std::string_view method, std::string_view ending, const Handler& handler);
  void add_server_routes();
  void add_model_routes();
  void add_repository_routes();
  void add_page(PageRoute route);

  std::shared_ptr<const ModelInfo> model_of(const Call& call) const;
  void infer(Call& call) const;

  Service& service_;
  bool checks_host_;
  Offload offload_;
  std::vector<Route> routes_;
};

}  // namespace tercel::serve::http
