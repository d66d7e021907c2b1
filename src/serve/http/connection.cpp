#include "serve/http/connection.h"

#include <sys/socket.h>

#include <array>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <cstring>

namespace tercel::serve::http {
namespace {

using boost::system::error_code;
using namespace std::chrono_literals;

constexpr size_t buffer_bytes = 4 * max_header_bytes;

// In client timeouts. By default that outlasts the minute for which proxies keep a connection.
constexpr int idle_timeouts = 4;

// In a drain, how long a request that is already on its way has to arrive.
constexpr Clock::duration last_call = 200ms;

// How long a client that was refused may be silent before its connection is closed.
constexpr Clock::duration linger_time = 1s;

}  // namespace

Connection::Connection(Socket socket, const Router& router, Connections& all)
    : socket_(std::move(socket)),
      timer_(socket_.get_executor()),
      router_(router),
      all_(all),
      buffer_(std::make_unique_for_overwrite<char[]>(buffer_bytes)) {}

Connection::~Connection() {
  hold(0);
  const std::scoped_lock lock(all_.mutex);
  all_.open.erase(this);
  all_.one_closed.notify_all();
}

void Connection::start(bool is_one_too_many) {
  asio::post(socket_.get_executor(), [this, self = shared_from_this(), is_one_too_many] {
    error_code ignored;
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
    if (!is_one_too_many) {
      await_request();
      return;
    }
    refuse_and_close(
        error_response({Fault::overloaded, fmt::format("the server has all of its {} connections",
                                                       all_.settings.max_connections)}));
  });
}

void Connection::drain() {
  asio::post(socket_.get_executor(), [this, self = shared_from_this()] {
    if (phase_ == Phase::idle) enter(Phase::idle, last_call);
  });
}

// The timer is set anew only to make it earlier, so a busy connection seldom touches it.
void Connection::enter(Phase phase, Clock::duration time) {
  phase_ = phase;
  deadline_ = Clock::now() + time;
  if (deadline_ < timer_.expiry() || timer_.expiry() == Clock::time_point()) watch_clock();
}

void Connection::watch_clock() {
  const Clock::time_point soon = Clock::now() + all_.settings.client_timeout;
  timer_.expires_at(phase_ == Phase::waiting ? soon : std::min(deadline_, soon));
  timer_.async_wait([this, weak = weak_from_this()](error_code error) {
    const auto self = weak.lock();
    if (error || !self) return;
    phase_ != Phase::waiting&& Clock::now() >= deadline_ ? on_timeout() : watch_clock();
  });
}

void Connection::on_timeout() {
  timer_.expires_at({});
  if (phase_ != Phase::reading) {
    close();
    return;
  }
  error_code ignored;
  socket_.cancel(ignored);
  const std::chrono::duration<double> limit = all_.settings.client_timeout;
  refuse_and_close(
      error_response(408, fmt::format("the request did not arrive within {} s", limit.count())));
}

void Connection::await_request() {
  enter(Phase::idle, all_.draining ? last_call : idle_timeouts * all_.settings.client_timeout);
  unread_.empty() ? read() : parse();
}

void Connection::read() {
  const size_t kept = unread_.size();
  if (kept > 0) std::memmove(buffer_.get(), unread_.data(), kept);
  socket_.async_read_some(asio::buffer(buffer_.get() + kept, buffer_bytes - kept),
                          [this, self = shared_from_this(), kept](error_code error, size_t count) {
                            if (phase_ != Phase::idle && phase_ != Phase::reading)
                              return;  // it timed out
                            unread_ = {buffer_.get(), kept + count};
                            error ? close() : parse();
                          });
}

void Connection::parse() {
  if (phase_ == Phase::idle) {
    enter(Phase::reading, all_.settings.client_timeout);
    parser_.emplace(all_.settings.max_request_bytes);
  }
  try {
    while (!parser_->is_done() && !unread_.empty()) {
      const bool had_header = parser_->has_header();
      const size_t used = parser_->put(unread_);
      unread_.remove_prefix(used);
      if (!had_header && parser_->has_header()) on_header();
      if (used == 0) break;
    }
    hold(parser_->message().body.size());
    // Small requests, such as a health check, get through whatever else is held.
    const size_t most = std::max(all_.settings.max_queue_bytes, all_.settings.max_request_bytes);
    if (held_bytes_ > 0 && all_.held_bytes > most)
      refuse(Fault::overloaded, "the server is receiving or sending too many bytes at once");
  } catch (...) {
    refuse_and_close(error_response(current_failure()));
    return;
  }
  parser_->is_done() ? dispatch() : read();
}

void Connection::on_header() {
  const Message& message = parser_->message();
  keeps_alive_ = parser_->keeps_alive();
  omits_body_ = message.method == "HEAD";
  router_.admit(message);
  if (!message.expect.empty() && !parser_->is_done() && unread_.empty()) {
    // If there is no room for this, the client sends its body after a pause of its own.
    constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    send(socket_.native_handle(), go_on.data(), go_on.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

void Connection::dispatch() {
  phase_ = Phase::waiting;
  Message message = std::move(parser_->message());
  parser_.reset();
  hold(0);
  message.cancelled = gone_;
  router_.handle(std::move(message), [self = shared_from_this()](Response response) {
    asio::dispatch(self->socket_.get_executor(), [self, response = std::move(response)]() mutable {
      self->write(std::move(response));
    });
  });
  if (phase_ == Phase::waiting) watch_peer();
}

// Notices a client that leaves while its request waits.
void Connection::watch_peer() {
  if (std::exchange(watches_peer_, true)) return;
  socket_.async_wait(Socket::wait_read, [this, self = shared_from_this()](error_code error) {
    watches_peer_ = false;
    if (error || phase_ != Phase::waiting) return;
    char byte = 0;
    const ssize_t count = recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) {
      watch_peer();
    } else if (count <= 0) {
      *gone_ = true;
    }
  });
}

void Connection::write(Response response) {
  enter(Phase::writing, all_.settings.client_timeout);
  keeps_alive_ = keeps_alive_ && !all_.draining;
  head_ = head_of(response, keeps_alive_);
  body_ = std::exchange(omits_body_, false) ? std::string() : std::move(response.body);
  hold(body_.size());
  asio::async_write(socket_, std::array{asio::buffer(head_), asio::buffer(body_)},
                    [this, self = shared_from_this()](error_code error, size_t) {
                      error ? close() : on_written();
                    });
}

void Connection::on_written() {
  std::string().swap(body_);
  hold(0);
  if (keeps_alive_) {
    await_request();
    return;
  }
  error_code ignored;
  socket_.shutdown(Socket::shutdown_send, ignored);
  linger(Clock::now() + all_.settings.client_timeout);
}

void Connection::refuse_and_close(Response response) {
  parser_.reset();
  keeps_alive_ = false;
  write(std::move(response));
}

// To close with bytes unread would reset the connection, and the client might lose its answer.
void Connection::linger(Clock::time_point end) {
  enter(Phase::closing, std::min(all_.draining ? last_call : linger_time, end - Clock::now()));
  socket_.async_read_some(asio::buffer(buffer_.get(), buffer_bytes),
                          [this, self = shared_from_this(), end](error_code error, size_t) {
                            error || Clock::now() > end ? close() : linger(end);
                          });
}

void Connection::close() {
  phase_ = Phase::closing;
  error_code ignored;
  socket_.close(ignored);
}

void Connection::hold(size_t bytes) {
  if (bytes <= buffer_bytes) bytes = 0;
  if (bytes != held_bytes_) all_.held_bytes += bytes - std::exchange(held_bytes_, bytes);
}

}  // namespace tercel::serve::http
