#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "serve/http/parser.h"
#include "serve/http/router.h"

namespace tercel::serve::http {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Socket = asio::ip::tcp::socket::rebind_executor<Executor>::other;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;

class Connection;

/// What the connections of a server share.
struct Connections {
  explicit Connections(const Settings& settings) : settings(settings) {}

  const Settings& settings;
  std::atomic<bool> draining = false;
  /// Of the bodies that are on their way in or out.
  std::atomic<size_t> held_bytes = 0;

  std::mutex mutex;
  std::map<const Connection*, std::weak_ptr<Connection>> open;
  std::condition_variable one_closed;
};

/// Reads a request, waits for its answer, writes that, and so on. All of it runs on the socket's
/// one thread, and it lives for as long as something is under way.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, const Router& router, Connections& all);
  ~Connection();

  /// Any thread may call these. One too many only tells its client so.
  void start(bool is_one_too_many);
  void drain();

 private:
  enum class Phase : uint8_t { idle, reading, waiting, writing, closing };

  void enter(Phase phase, Clock::duration time);
  void watch_clock();
  void on_timeout();

  void await_request();
  void read();
  void parse();
  void on_header();
  void dispatch();
  void watch_peer();
  void write(Response response);
  void on_written();
  void refuse_and_close(Response response);
  void linger(Clock::time_point end);
  void close();
  void hold(size_t bytes);

  Socket socket_;
  Timer timer_;
  const Router& router_;
  Connections& all_;

  Phase phase_ = Phase::idle;
  Clock::time_point deadline_;
  std::shared_ptr<std::atomic<bool>> gone_ = std::make_shared<std::atomic<bool>>(false);
  bool watches_peer_ = false;

  std::unique_ptr<char[]> buffer_;
  std::string_view unread_;  // in the buffer
  std::optional<Parser> parser_;
  size_t held_bytes_ = 0;

  bool keeps_alive_ = true;
  bool omits_body_ = false;
  std::string head_;
  std::string body_;
};

}  // namespace tercel::serve::http
