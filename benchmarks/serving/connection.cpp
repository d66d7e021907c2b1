// gRPC is spoken on bare HTTP/2, since its own client takes as much time as its server does.

#include "benchmarks/serving/connection.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace tercel::load {
namespace {

ssize_t checked(ssize_t result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

class Http final : public Connection {
 public:
  using Connection::Connection;

  void send(std::string_view request) override {
    answer_.clear();
    write(request);
  }

  std::optional<std::string_view> receive() override {
    constexpr std::string_view blank_line = "\r\n\r\n";
    constexpr const char* length_header = "\r\ncontent-length:";
    answer_ += read();
    const size_t end = answer_.find(blank_line);
    if (end == std::string::npos) return std::nullopt;
    if (!answer_.starts_with("HTTP/1.1 200")) throw std::runtime_error(answer_);
    const std::string_view body = std::string_view(answer_).substr(end + blank_line.size());
    const char* length = strcasestr(answer_.c_str(), length_header);
    if (length == nullptr) return join_chunks(body);
    if (body.size() < std::strtoul(length + std::strlen(length_header), nullptr, 10))
      return std::nullopt;
    return body;
  }

 private:
  /// Nothing, until the last has come.
  std::optional<std::string_view> join_chunks(std::string_view chunks) {
    constexpr std::string_view newline = "\r\n";
    joined_.clear();
    for (size_t line = 0; (line = chunks.find(newline)) != std::string_view::npos;) {
      size_t size = 0;
      std::from_chars(chunks.begin(), chunks.end(), size, 16);
      chunks.remove_prefix(line + newline.size());
      if (chunks.size() < size + newline.size()) break;
      if (size == 0) return joined_;
      joined_ += chunks.substr(0, size);
      chunks.remove_prefix(size + newline.size());
    }
    return std::nullopt;
  }

  std::string answer_;
  std::string joined_;
};

std::string_view text_of(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(),
          NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

class Grpc final : public Connection {
 public:
  explicit Grpc(uint16_t port) : Connection(port) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session_client_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);

    constexpr int32_t window = 1 << 30;
    const nghttp2_settings_entry setting{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &setting, 1);
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, window);
  }
  ~Grpc() override { nghttp2_session_del(session_); }

  void send(std::string_view request) override {
    static const std::array headers{header(":method", "POST"),
                                    header(":scheme", "http"),
                                    header(":path", "/inference.GRPCInferenceService/ModelInfer"),
                                    header(":authority", "127.0.0.1"),
                                    header("content-type", "application/grpc"),
                                    header("te", "trailers")};
    unsent_ = request;
    answer_.clear();
    status_.clear();
    error_.clear();
    closed_ = false;
    const nghttp2_data_provider body{.source = {}, .read_callback = give_data};
    nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &body, nullptr);
    flush();
  }

  std::optional<std::string_view> receive() override {
    const std::string_view bytes = read();
    const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
    if (const ssize_t used = nghttp2_session_mem_recv(session_, first, bytes.size()); used < 0) {
      throw std::runtime_error(nghttp2_strerror(static_cast<int>(used)));
    }
    if (!closed_) {
      flush();
      return std::nullopt;
    }
    if (status_ != "0") throw std::runtime_error("gRPC status " + status_ + ": " + error_);
    return answer_;
  }

 private:
  void flush() {
    std::string frames;
    const uint8_t* frame = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_, &frame)) > 0;) {
      frames += text_of(frame, size);
    }
    write(frames);
  }

  static ssize_t give_data(nghttp2_session*, int32_t, uint8_t* buffer, size_t room, uint32_t* flags,
                           nghttp2_data_source*, void* self) {
    std::string_view& unsent = static_cast<Grpc*>(self)->unsent_;
    const size_t size = unsent.copy(reinterpret_cast<char*>(buffer), room);
    unsent.remove_prefix(size);
    if (unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session*, const nghttp2_frame*, const uint8_t* name,
                       size_t name_size, const uint8_t* value, size_t size, uint8_t, void* self) {
    const std::string_view key = text_of(name, name_size);
    if (key == "grpc-status") static_cast<Grpc*>(self)->status_ = text_of(value, size);
    if (key == "grpc-message") static_cast<Grpc*>(self)->error_ = text_of(value, size);
    return 0;
  }

  static int on_data(nghttp2_session*, uint8_t, int32_t, const uint8_t* data, size_t size,
                     void* self) {
    static_cast<Grpc*>(self)->answer_ += text_of(data, size);
    return 0;
  }

  static int on_close(nghttp2_session*, int32_t, uint32_t, void* self) {
    static_cast<Grpc*>(self)->closed_ = true;
    return 0;
  }

  nghttp2_session* session_ = nullptr;
  std::string_view unsent_;
  std::string answer_;
  std::string status_;
  std::string error_;
  bool closed_ = false;
};

}  // namespace

Connection::Connection(uint16_t port)
    : socket_(static_cast<int>(checked(::socket(AF_INET, SOCK_STREAM, 0), "socket"))) {
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  checked(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  const int yes = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
}

Connection::~Connection() { close(socket_); }

void Connection::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(checked(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), "send"));
  }
}

std::string_view Connection::read() const {
  static std::array<char, 1 << 18> buffer;
  const size_t size = checked(recv(socket_, buffer.data(), buffer.size(), 0), "recv");
  if (size == 0) throw std::runtime_error("the server closed a connection");
  return {buffer.data(), size};
}

std::unique_ptr<Connection> connect_http(uint16_t port) { return std::make_unique<Http>(port); }
std::unique_ptr<Connection> connect_grpc(uint16_t port) { return std::make_unique<Grpc>(port); }

}  // namespace tercel::load
