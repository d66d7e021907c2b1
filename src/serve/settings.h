#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tercel/model.h"

namespace tercel::serve {

struct Batching {
  /// In rows. With 1, every request runs alone.
  int64_t largest = 1;
  /// How long a request waits for others while a worker is free.
  std::chrono::microseconds longest_wait{0};
};

struct Settings {
  std::vector<std::filesystem::path> paths;
  LoadOptions loading;
  SessionOptions session;

  /// A numeric address, of IPv4 or IPv6.
  std::string host = "127.0.0.1";
  /// With 0, the system picks one.
  uint16_t http_port = 8000;
  uint16_t grpc_port = 8001;
  bool grpc = true;
  /// Names that a request's Host header may have, on top of those of loopback.
  std::vector<std::string> allowed_hosts;

  /// By model. The empty name stands for every other model that can be batched.
  std::map<std::string, Batching> batching;
  /// How many runs there may be at once. By default, one for each usable processor.
  std::optional<int> workers;

  size_t max_request_bytes = size_t{64} << 20;
  size_t max_queue = 1024;  ///< Requests that wait, for each model.
  size_t max_queue_bytes = size_t{512} << 20;
  size_t max_connections = 1024;
  /// The longest that a request may wait and run.
  std::chrono::microseconds timeout = std::chrono::seconds(60);
  /// The longest that a client may take to send a request, or to read an answer.
  std::chrono::microseconds client_timeout = std::chrono::seconds(30);
  std::chrono::microseconds drain_timeout = std::chrono::seconds(30);
  /// How often to look for changed files. With zero, never.
  std::chrono::microseconds poll = std::chrono::seconds(1);
};

}  // namespace tercel::serve
