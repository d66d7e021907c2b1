#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "serve/service.h"

namespace tercel::serve {

/// A protocol on a port. It serves from the moment that it is made.
///
/// The program ends so: `Service::begin_drain`, `drain` on every front end at once, each on a
/// thread of its own, `Service::stop` when they have returned or the deadline has come, and the
/// destructors.
class FrontEnd {
 public:
  virtual ~FrontEnd() = default;

  /// As a client would give it, such as "127.0.0.1:8001", with the port that the system picked.
  virtual std::string address() const = 0;

  /// Takes nothing new, and returns when what it took is answered, or soon after the deadline.
  virtual void drain(Clock::time_point deadline) = 0;
};

/// What a page's route answers with.
struct Document {
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// A GET route outside the protocol.
struct PageRoute {
  /// Such as "/", or "/page/models/*/graph.svg", where a star stands for any one segment.
  std::string pattern;
  /// Takes the star's segment, decoded. It may throw a `Failure`.
  std::function<Document(std::string_view star)> answer;
  /// Whether it may take long, and so runs on a thread apart, one such call at a time.
  bool slow = false;
};

/// These throw if the port cannot be had.
std::unique_ptr<FrontEnd> start_http(Service& service, std::vector<PageRoute> page);
std::unique_ptr<FrontEnd> start_grpc(Service& service);

std::vector<PageRoute> page_routes(Service& service);

}  // namespace tercel::serve
