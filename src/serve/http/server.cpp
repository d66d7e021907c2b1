// The HTTP front end: a port, and a thread for each processor, among which connections are dealt.

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <future>
#include <thread>

#include "core/allowance.h"
#include "serve/http/connection.h"
#include "serve/text.h"

namespace tercel::serve {
namespace http {
namespace {

using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

/// A thread that runs handlers.
class Loop {
 public:
  Loop() : thread_(&Loop::run, this) {}
  ~Loop() { stop(); }

  Executor executor() { return context_.get_executor(); }

  void stop() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
  }

 private:
  void run() {
    const auto work = asio::make_work_guard(context_);
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        log_line(fmt::format("warning: a connection was dropped: {}", error.what()));
      }
    }
  }

  asio::io_context context_{1};
  std::thread thread_;
};

tcp::endpoint endpoint_of(const Settings& settings) {
  error_code error;
  const asio::ip::address address = asio::ip::make_address(settings.host, error);
  if (error) {
    refuse(Fault::bad_request, "--host: expected an address such as 0.0.0.0 or ::1, received {}",
           in_quotes(settings.host));
  }
  return {address, settings.http_port};
}

std::string text_of(const tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? '[' + host + ']' : host,
                     endpoint.port());
}

class Server final : public FrontEnd {
 public:
  Server(Service& service, std::vector<PageRoute> page, const tcp::endpoint& endpoint)
      : all_(service.settings()),
        router_(
            service, std::move(page),
            endpoint.address().is_loopback() || !service.settings().allowed_hosts.empty(),
            [this](std::function<void()> task) { asio::post(apart_.executor(), std::move(task)); }),
        loops_(usable_cpu_count()),
        acceptor_(door_.executor(), endpoint),
        address_(text_of(acceptor_.local_endpoint())),
        pause_(door_.executor()) {
    acceptor_.non_blocking(true);
    asio::post(door_.executor(), [this] { await_clients(); });
  }

  ~Server() override {
    await_closing(Clock::now() + 500ms);  // for the answers that `Service::stop` gave
    door_.stop();
    apart_.stop();
    for (Loop& loop : loops_) loop.stop();
  }

  std::string address() const override { return address_; }

  void drain(Clock::time_point deadline) override {
    all_.draining = true;
    const auto closed = std::make_shared<std::promise<void>>();
    const std::future<void> is_closed = closed->get_future();
    asio::post(door_.executor(), [this, closed] {
      accept_all();  // to their clients, these are connected already
      error_code ignored;
      acceptor_.close(ignored);
      closed->set_value();
    });
    is_closed.wait();

    std::unique_lock lock(all_.mutex);
    const auto open = all_.open;
    lock.unlock();
    for (const auto& [key, weak] : open) {
      if (const auto connection = weak.lock()) connection->drain();
    }
    await_closing(deadline);
  }

 private:
  void await_closing(Clock::time_point deadline) {
    std::unique_lock lock(all_.mutex);
    all_.one_closed.wait_until(lock, deadline, [&] { return all_.open.empty(); });
  }

  void await_clients() {
    acceptor_.async_wait(tcp::acceptor::wait_read, [this](error_code) {
      if (!acceptor_.is_open()) return;
      if (accept_all()) {
        await_clients();
        return;
      }
      pause_.expires_after(50ms);
      pause_.async_wait([this](error_code) { await_clients(); });
    });
  }

  /// False if it has to leave some in the system's queue, for want of descriptors or of room.
  bool accept_all() {
    // Those past the limit are only told so, which takes a descriptor for a moment too.
    const size_t limit = all_.settings.max_connections;
    constexpr size_t most_to_refuse = 256;
    for (;;) {
      std::unique_lock lock(all_.mutex);
      const size_t count = all_.open.size();
      lock.unlock();
      if (count >= limit + most_to_refuse) return false;
      error_code error;
      Socket socket = acceptor_.accept(loops_[next_loop_ % loops_.size()].executor(), error);
      if (error) return error == asio::error::would_block;
      ++next_loop_;
      const auto connection = std::make_shared<Connection>(std::move(socket), router_, all_);
      lock.lock();
      all_.open.emplace(connection.get(), connection);
      lock.unlock();
      connection->start(count >= limit);
    }
  }

  Connections all_;
  Router router_;
  std::vector<Loop> loops_;
  Loop apart_;
  Loop door_;
  tcp::acceptor::rebind_executor<Executor>::other acceptor_;
  std::string address_;
  Timer pause_;
  size_t next_loop_ = 0;
};

}  // namespace
}  // namespace http

std::unique_ptr<FrontEnd> start_http(Service& service, std::vector<PageRoute> page) {
  const auto endpoint = http::endpoint_of(service.settings());
  try {
    return std::make_unique<http::Server>(service, std::move(page), endpoint);
  } catch (const boost::system::system_error& error) {
    refuse(Fault::unavailable, "cannot listen on {}: {}", http::text_of(endpoint),
           error.code().message());
  }
}

}  // namespace tercel::serve
