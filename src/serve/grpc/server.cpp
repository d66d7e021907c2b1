// The transport. It uses gRPC's generic service, so messages stay bytes that are read in place, and
// its completion queues, which take a call through fewer threads than its callbacks do.

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <limits>
#include <list>
#include <mutex>
#include <thread>

#include "core/allowance.h"
#include "serve/front_end.h"
#include "serve/grpc/methods.h"

namespace tercel::serve::rpc {
namespace {

using namespace std::chrono_literals;
using WallClock = std::chrono::system_clock;  // gRPC's

// Clients drop a status of more than 8 KiB, and escapes can triple its text.
constexpr size_t most_status_bytes = 2000;
constexpr auto never = Clock::time_point::max();

grpc::Status to_status(const Failure& failure) {
  std::string text = failure.what();
  if (text.size() > most_status_bytes) {
    size_t end = most_status_bytes;
    while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // within a character
    text.replace(end, std::string::npos, "...");
  }
  return {static_cast<grpc::StatusCode>(grpc_status(failure.fault())), text};
}

grpc::ByteBuffer to_buffer(std::string bytes) {
  auto* owner = new std::string(std::move(bytes));
  const auto release = [](void* string) { delete static_cast<std::string*>(string); };
  const grpc::Slice slice(owner->data(), owner->size(), release, owner);
  return {&slice, 1};
}

int as_argument(size_t limit) {
  return static_cast<int>(std::min<size_t>(limit, std::numeric_limits<int>::max()));
}

class Call;

/// What the calls of one thread share.
struct Lane {
  Service& service;
  grpc::AsyncGenericService& listener;
  const std::atomic<bool>& draining;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::mutex mutex;
  std::list<Call*> calls;
};

/// One call, from the wait for it to its status. It reads a message, and answers it, and a stream
/// then reads the next. Operations that are under way keep it alive, and so does a request.
class Call : public std::enable_shared_from_this<Call> {
 public:
  /// What the completion queue gives back when an operation ends.
  struct Operation {
    std::shared_ptr<Call> call;
    void (Call::*then)(bool ok) = nullptr;

    void complete(bool ok) {
      const std::shared_ptr<Call> owner = std::move(call);
      (*owner.*then)(ok);
    }
  };

  explicit Call(Lane& lane) : lane_(lane) {
    const std::scoped_lock lock(lane_.mutex);
    place_ = lane_.calls.insert(lane_.calls.end(), this);
  }
  ~Call() {
    const std::scoped_lock lock(lane_.mutex);
    lane_.calls.erase(place_);
  }

  static void await(Lane& lane) {
    const auto call = std::make_shared<Call>(lane);
    call->context_.AsyncNotifyWhenDone(&call->end_);
    lane.listener.RequestCall(&call->context_, &call->stream_, lane.queue.get(), lane.queue.get(),
                              call->then(&Call::on_begin));
  }

  /// Whether it has not begun, or is a stream between two messages. A drain waits for neither.
  bool is_idle() const { return idle_; }

  void cancel_if_stalled(Clock::time_point now) {
    if (now > patience_.load()) context_.TryCancel();
  }

 private:
  Operation* then(void (Call::*next)(bool)) { return &(step_ = {shared_from_this(), next}); }

  void wait_for_client() { patience_ = Clock::now() + lane_.service.settings().client_timeout; }

  void on_begin(bool ok) {
    if (!ok) return;  // the server has shut down, and `end_` will not complete
    end_ = {shared_from_this(), &Call::on_end};
    await(lane_);
    try {
      method_ = &method_at(context_.method());
    } catch (const Failure& failure) {
      finish(to_status(failure));
      return;
    }
    read();
  }

  void read() {
    idle_ = method_->streams;
    patience_ = never;
    if (!idle_) wait_for_client();
    stream_.Read(&message_, then(&Call::on_read));
  }

  void on_read(bool ok) {
    idle_ = false;
    patience_ = never;
    grpc::Slice whole;
    if (!ok || !(message_.TrySingleSlice(&whole).ok() || message_.DumpToSingleSlice(&whole).ok())) {
      finish(method_->streams && !ok
                 ? grpc::Status::OK
                 : grpc::Status(grpc::INVALID_ARGUMENT, "the call has no message"));
      return;
    }
    message_.Clear();
    const std::shared_ptr<Call> self = shared_from_this();
    answer(lane_.service, *method_,
           {.message = {reinterpret_cast<const char*>(whole.begin()), whole.size()},
            .time_left = time_left(),
            .cancelled = {self, &cancelled_},
            .reply = [self](Answer answer) { self->reply(std::move(answer)); }});
  }

  std::optional<std::chrono::microseconds> time_left() const {
    const WallClock::time_point deadline = context_.deadline();
    if (deadline == WallClock::time_point::max()) return std::nullopt;
    return std::chrono::duration_cast<std::chrono::microseconds>(deadline - WallClock::now());
  }

  /// On any thread.
  void reply(Answer answer) {
    if (const auto* failure = std::get_if<Failure>(&answer)) {
      finish(to_status(*failure));
      return;
    }
    wait_for_client();
    const grpc::ByteBuffer buffer = to_buffer(std::get<std::string>(std::move(answer)));
    if (method_->streams) {
      stream_.Write(buffer, then(&Call::on_written));
    } else {
      stream_.WriteAndFinish(buffer, {}, grpc::Status::OK, then(&Call::on_finished));
    }
  }

  void on_written(bool ok) {
    if (ok && !lane_.draining) {
      read();
    } else {
      finish({grpc::UNAVAILABLE, "the server is shutting down"});
    }
  }

  void finish(const grpc::Status& status) {
    wait_for_client();
    stream_.Finish(status, then(&Call::on_finished));
  }

  void on_finished(bool) { patience_ = never; }
  void on_end(bool) { cancelled_ = context_.IsCancelled(); }

  Lane& lane_;
  std::list<Call*>::iterator place_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer message_;
  const Method* method_ = nullptr;
  Operation step_;  // there is one at a time
  Operation end_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> idle_ = true;
  /// When a client that neither sends nor reads is cut off.
  std::atomic<Clock::time_point> patience_ = never;
};

/// Returns when the queue has been shut down, and is empty.
void run(Lane& lane) {
  constexpr auto sweep_period = 500ms;
  WallClock::time_point next_sweep = WallClock::now() + sweep_period;
  for (;;) {
    void* operation = nullptr;
    bool ok = false;
    const auto event = lane.queue->AsyncNext(&operation, &ok, next_sweep);
    if (event == grpc::CompletionQueue::SHUTDOWN) return;
    if (event == grpc::CompletionQueue::GOT_EVENT) {
      static_cast<Call::Operation*>(operation)->complete(ok);
    }
    if (WallClock::now() < next_sweep) continue;
    next_sweep = WallClock::now() + sweep_period;
    const std::scoped_lock lock(lane.mutex);
    for (Call* call : lane.calls) call->cancel_if_stalled(Clock::now());
  }
}

void set_limits(grpc::ServerBuilder& builder, const Settings& settings) {
  builder.SetMaxReceiveMessageSize(as_argument(settings.max_request_bytes));
  // gRPC checks that size only when it has the whole message, and has inflated it. So what it holds
  // has a limit too, past which it cancels calls, and it takes no compression.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(
      std::max({settings.max_queue_bytes, 4 * settings.max_request_bytes, size_t{256} << 20})));
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // Otherwise a second server could have the same port, and half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
}

class Server final : public FrontEnd {
 public:
  explicit Server(Service& service) {
    // It logs pages about what a client or the operator is told in a line.
    if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
    // Debian's Abseil is built to look for deadlocks, at a cost to each of gRPC's locks.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

    const Settings& settings = service.settings();
    const bool is_ipv6 = settings.host.find(':') != std::string::npos;
    const std::string host = is_ipv6 ? "[" + settings.host + "]" : settings.host;
    int port = 0;
    grpc::ServerBuilder builder;
    builder.AddListeningPort(fmt::format("{}:{}", host, settings.grpc_port),
                             grpc::InsecureServerCredentials(), &port);
    builder.RegisterAsyncGenericService(&listener_);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    set_limits(builder, settings);
    for (int i = 0; i < std::min(usable_cpu_count(), most_lanes); ++i) {
      lanes_.emplace_back(service, listener_, draining_, builder.AddCompletionQueue());
    }
    server_ = builder.BuildAndStart();
    if (!server_) {
      refuse(Fault::unavailable, "cannot listen on {}:{}: the port is in use, or is not allowed",
             host, settings.grpc_port);
    }
    address_ = fmt::format("{}:{}", host, port);
    for (Lane& lane : lanes_) {
      for (int i = 0; i < awaited_calls; ++i) Call::await(lane);
      threads_.emplace_back(run, std::ref(lane));
    }
  }

  ~Server() override {
    server_->Shutdown(WallClock::now());
    // A call that is left may still start an operation, which needs its queue.
    while (has_call([](const Call*) { return true; })) std::this_thread::sleep_for(1ms);
    for (Lane& lane : lanes_) lane.queue->Shutdown();
  }

  std::string address() const override { return address_; }

  void drain(Clock::time_point deadline) override {
    draining_ = true;
    const auto shutdown = std::async(std::launch::async, [&] {
      server_->Shutdown(WallClock::now() + (deadline - Clock::now()));
    });
    // That waits for every client to hang up, which one that is idle may never do. So they are cut
    // off, a moment after the last answer, in which it can leave the socket.
    for (bool was_busy = true; shutdown.wait_for(200ms) != std::future_status::ready;) {
      const bool is_busy = has_call([](const Call* call) { return !call->is_idle(); });
      if (!is_busy && !was_busy) grpc_server_cancel_all_calls(server_->c_server());
      was_busy = is_busy;
    }
  }

 private:
  static constexpr int most_lanes = 8;
  // By each lane at once. A call that finds none waiting goes to another lane, or a slower path.
  static constexpr int awaited_calls = 32;

  bool has_call(bool (*matches)(const Call*)) {
    return std::ranges::any_of(lanes_, [&](Lane& lane) {
      const std::scoped_lock lock(lane.mutex);
      return std::ranges::any_of(lane.calls, matches);
    });
  }

  std::string address_;
  std::atomic<bool> draining_ = false;
  grpc::AsyncGenericService listener_;
  std::list<Lane> lanes_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::jthread> threads_;
};

}  // namespace
}  // namespace tercel::serve::rpc

namespace tercel::serve {

std::unique_ptr<FrontEnd> start_grpc(Service& service) {
  return std::make_unique<rpc::Server>(service);
}

}  // namespace tercel::serve
