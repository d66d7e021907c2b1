// Keeps a number of clients busy on one thread, and prints what it measured as JSON.
//
//   tercel-load http|grpc FOLDER CLIENTS WARM_UP_SECONDS SECONDS PORT...
//
// The requests are FOLDER/0.request, 1.request and so on. Each different answer to request N is
// left in FOLDER/N.K.answer, so that all can be checked at no cost to the measurement.

#include <fmt/core.h>
#include <sys/epoll.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <span>
#include <vector>

#include "benchmarks/serving/connection.h"

namespace tercel::load {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Sample {
  std::string request;
  std::set<std::string, std::less<>> answers;
};

struct Client {
  std::unique_ptr<Connection> connection;
  Sample* sample = nullptr;
  Clock::time_point sent;
  bool was_answered = false;
};

std::vector<Sample> read_samples(const std::filesystem::path& folder) {
  std::vector<Sample> samples;
  while (std::ifstream file{folder / fmt::format("{}.request", samples.size())}) {
    samples.push_back({.request = {std::istreambuf_iterator<char>(file), {}}});
  }
  if (samples.empty()) throw std::runtime_error("there are no requests in " + folder.string());
  return samples;
}

void write_answers(const std::filesystem::path& folder, std::span<const Sample> samples) {
  for (size_t i = 0; i < samples.size(); ++i) {
    for (int k = 0; const std::string& answer : samples[i].answers) {
      std::ofstream(folder / fmt::format("{}.{}.answer", i, k++)) << answer;
    }
  }
}

/// Each client sends its next request as soon as it has an answer.
class Load {
 public:
  Load(std::vector<Client> clients, std::span<Sample> samples)
      : clients_(std::move(clients)), samples_(samples) {
    for (Client& client : clients_) {
      epoll_event event{.events = EPOLLIN, .data = {.ptr = &client}};
      epoll_ctl(poller_, EPOLL_CTL_ADD, client.connection->socket(), &event);
      send(client);
    }
  }

  /// Gives the latency of each answer that came, and the time that it went on for. That is at least
  /// until every client has had a first answer, since a busy server may be slow to accept them.
  std::pair<std::vector<double>, Seconds> run(Seconds duration) {
    constexpr int patience_ms = 30'000;
    std::vector<double> latencies;
    std::vector<epoll_event> events(clients_.size());
    const Clock::time_point start = Clock::now();
    while (latencies.empty() || Clock::now() - start < duration ||
           !std::ranges::all_of(clients_, &Client::was_answered)) {
      const int count = epoll_wait(poller_, events.data(), std::ssize(events), patience_ms);
      if (count == 0) throw std::runtime_error("the server has stopped answering");
      for (int i = 0; i < count; ++i) {
        Client& client = *static_cast<Client*>(events[i].data.ptr);
        const std::optional<std::string_view> answer = client.connection->receive();
        if (!answer) continue;
        client.was_answered = true;
        latencies.push_back(Seconds(Clock::now() - client.sent).count());
        if (!client.sample->answers.contains(*answer)) client.sample->answers.emplace(*answer);
        send(client);
      }
    }
    return {latencies, Clock::now() - start};
  }

 private:
  void send(Client& client) {
    client.sample = &samples_[sent_count_++ % samples_.size()];
    client.sent = Clock::now();
    client.connection->send(client.sample->request);
  }

  std::vector<Client> clients_;
  std::span<Sample> samples_;
  size_t sent_count_ = 0;
  int poller_ = epoll_create1(0);
};

void measure(const std::vector<std::string>& arguments) {
  if (arguments.size() < 6) {
    throw std::runtime_error("expected http|grpc FOLDER CLIENTS WARM_UP_SECONDS SECONDS PORT...");
  }
  const auto connect = arguments[0] == "grpc" ? connect_grpc : connect_http;
  const std::span ports = std::span(arguments).subspan(5);
  std::vector<Sample> samples = read_samples(arguments[1]);
  std::vector<Client> clients(std::stoul(arguments[2]));
  for (size_t i = 0; i < clients.size(); ++i) {
    clients[i].connection = connect(std::stoi(ports[i % ports.size()]));
  }

  Load load(std::move(clients), samples);
  load.run(Seconds(std::stod(arguments[3])));
  const std::clock_t ticks = std::clock();
  auto [latencies, duration] = load.run(Seconds(std::stod(arguments[4])));
  const double own_seconds = static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC;

  std::ranges::sort(latencies);
  const size_t count = latencies.size();
  fmt::print("{{\"per_second\": {}, \"p50\": {}, \"p99\": {}, \"client_cores\": {}}}\n",
             static_cast<double>(count) / duration.count(), latencies[(count - 1) / 2],
             latencies[(99 * count - 1) / 100], own_seconds / duration.count());
  write_answers(arguments[1], samples);
}

}  // namespace
}  // namespace tercel::load

int main(int count, char** arguments) {
  try {
    tercel::load::measure({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
