#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "serve/failure.h"

namespace tercel::serve::http {

/// A request, with those of its headers that matter here. One that is missing is empty.
struct Message {
  std::string method;
  std::string target;
  std::string host;
  std::string origin;
  std::string fetch_site;
  std::string fetch_mode;
  std::string expect;
  std::string content_encoding;
  std::string accept_encoding;
  std::string json_length;  ///< Inference-Header-Content-Length
  std::string body;
  /// Becomes true when the client has gone.
  std::shared_ptr<const std::atomic<bool>> cancelled;
};

struct Response {
  int status = 200;
  /// Whole lines, each with its CRLF, and without the length.
  std::string headers;
  std::string body;

  void add_header(std::string_view name, std::string_view value) {
    headers.append(name).append(": ").append(value).append("\r\n");
  }
};

/// Is called once, on any thread.
using Reply = std::function<void(Response)>;

Response json_response(std::string body, int status = 200);
Response error_response(int status, std::string_view message);
Response error_response(const Failure& failure);

}  // namespace tercel::serve::http
