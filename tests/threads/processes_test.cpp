#include <algorithm>
#include <filesystem>
#include <fstream>

#include "support/tensors.h"
#include "tercel/builder.h"
#include "threads/workloads.h"

namespace tercel::onnx_writer {
namespace {

/// Forks again and again while another thread repeats `work`. Each child does it once more.
void expect_to_survive_forks(const std::function<void(int)>& work) {
  work(0);
  const std::jthread busy([&](const std::stop_token& stop) {
    for (int run = 0; !stop.stop_requested(); ++run) work(run % 50);
  });
  for (int child = 0; child < 30; ++child) ASSERT_TRUE(passes_in_child([&] { work(50 + child); }));
}

TEST(AForkedChild, RunsWhileItsParentPlans) {
  const Session session = summing_model().prepare({.threads = 2});
  expect_to_survive_forks([&](int run) {
    expect_sums(session, 64, 1);
    expect_sums(session, 1 + run, 2);
    expect_sums(summing_model().prepare({.threads = 2}), 1 + run, 3);
  });
}

TEST(AForkedChild, RunsWhileItsParentReadsStatistics) {
  const Session session = summing_model().prepare({.threads = 1, .record_times = true});
  for (int run = 0; run < 1000; ++run) expect_sums(session, 1, 1);
  expect_to_survive_forks([&](int) { EXPECT_EQ(session.stats().iterations, 1000); });
}

TEST(AForkedChild, RunsWhileItsParentUsesStateAndTensors) {
  const Session session = appending_session();
  expect_to_survive_forks([&](int run) {
    const NamedArrays inputs{{"x", float_list({1})}, {"past", float_list({2})}};
    EXPECT_EQ(first_output(session, inputs), Doubles{3});
    EXPECT_EQ(read(floats({1}) + run), Doubles{1.0 + run});
  });
}

TEST(AForkedChild, RunsWhileItsParentReadsARegistry) {
  ModelRegistry registry;
  const Model model = summing_model();
  for (int name = 0; name < 100; ++name) registry.add(std::to_string(name), model);
  expect_to_survive_forks([&](int) { EXPECT_EQ(registry.names().size(), 100); });
}

/// For each of the process's other threads, its state and how often it has been switched out.
Names other_threads() {
  Names threads;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == std::to_string(gettid())) continue;
    std::string& summary = threads.emplace_back();
    std::ifstream status(task.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:") || line.find("ctxt_switches:") != std::string::npos) {
        summary += line;
      }
    }
  }
  return threads;
}

/// Counts them once all sleep without waking. With one that spins or polls it never returns.
size_t count_sleeping_threads() {
  const auto sleeps = [](const std::string& summary) { return summary.starts_with("State:\tS"); };
  for (;;) {
    const Names before = other_threads();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (std::ranges::all_of(before, sleeps) && other_threads() == before) return before.size();
  }
}

// In a child, which starts without the workers of earlier tests.
TEST(AForkedChild, SharesOnePoolAmongThreeModelsAndThenSleeps) {
  EXPECT_TRUE(passes_in_child([] {
    constexpr int threads = 4;
    const size_t before = count_sleeping_threads();
    std::vector<Session> sessions;
    while (sessions.size() < 3) sessions.push_back(summing_model().prepare({.threads = threads}));
    on_threads([&](int id) { expect_sums(sessions[id], 1024, id); }, 3);
    expect_sums(sessions[0], 1024, 1);  // alone, it is sure to get every worker
    EXPECT_EQ(count_sleeping_threads() - before, threads - 1);
  }));
}

}  // namespace
}  // namespace tercel::onnx_writer
