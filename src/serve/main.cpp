#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <future>

#include "serve/flags.h"
#include "serve/front_end.h"
#include "serve/text.h"

namespace tercel::serve {
namespace {

using FrontEnds = std::vector<std::unique_ptr<FrontEnd>>;

/// Blocks the signals that steer the server, for this thread and all that it starts.
sigset_t take_over_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Returns on SIGTERM or SIGINT, after which another of those ends the process at once.
void wait_for_the_end(Service& service, sigset_t signals) {
  for (int number = 0; sigwait(&signals, &number) == 0 && number == SIGHUP;) service.load_all();
  sigdelset(&signals, SIGHUP);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void drain(Service& service, const FrontEnds& front_ends) {
  service.begin_drain();
  log_line("draining");
  const Clock::time_point deadline = Clock::now() + service.settings().drain_timeout;
  std::vector<std::future<void>> drains;
  for (const auto& front_end : front_ends)
    drains.push_back(std::async(std::launch::async, &FrontEnd::drain, front_end.get(), deadline));
  for (const std::future<void>& each : drains) each.wait_until(deadline);
  service.stop();
}

void serve(Settings settings) {
  const sigset_t signals = take_over_signals();
  allow_all_descriptors();
  Service service(std::move(settings));
  FrontEnds front_ends;
  std::string addresses;
  const auto add = [&](std::string_view scheme, std::unique_ptr<FrontEnd> front_end) {
    addresses += fmt::format("listening on {}://{}\n", scheme, front_end->address());
    front_ends.push_back(std::move(front_end));
  };
  try {
    add("http", start_http(service, page_routes(service)));
    if (service.settings().grpc) add("grpc", start_grpc(service));
  } catch (...) {
    service.stop();
    throw;
  }
  std::fputs((addresses + "ready\n").c_str(), stdout);
  std::fflush(stdout);
  wait_for_the_end(service, signals);
  drain(service, front_ends);
}

}  // namespace
}  // namespace tercel::serve

int main(int argc, char** argv) {
  using namespace tercel::serve;
  try {
    std::variant<Settings, int> parsed = parse_flags(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    serve(std::get<Settings>(std::move(parsed)));
    return 0;
  } catch (const std::exception& error) {
    log_line(std::string("error: ") + error.what());
    return 1;
  }
}
