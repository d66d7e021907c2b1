#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tercel::load {

/// A client of a server on loopback, with one request under way at a time. Throws on any answer but
/// success.
class Connection {
 public:
  explicit Connection(uint16_t port);
  virtual ~Connection();

  int socket() const { return socket_; }

  /// `request` must last until it is answered.
  virtual void send(std::string_view request) = 0;
  /// Takes what has arrived. If that completes the answer, gives it, until the next call.
  virtual std::optional<std::string_view> receive() = 0;

 protected:
  void write(std::string_view bytes) const;
  /// Lasts until the next call, on any connection.
  std::string_view read() const;

 private:
  int socket_;
};

/// Sends whole HTTP/1.1 requests, and gives the bodies of their answers.
std::unique_ptr<Connection> connect_http(uint16_t port);

/// Sends and gives the messages of ModelInfer, each after gRPC's prefix of five bytes.
std::unique_ptr<Connection> connect_grpc(uint16_t port);

}  // namespace tercel::load
