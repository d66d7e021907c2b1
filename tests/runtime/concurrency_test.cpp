#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "support/onnx_writer.h"
#include "support/sessions.h"

namespace tercel::onnx_writer {
namespace {

constexpr int64_t width = 128;

Session summing_session() {
  return load_graph(input("x", float32, {"rows", std::to_string(width)}) +
                    weight("ones", {width, width}, std::vector<float>(width * width, 1)) +
                    node("MatMul", {"x", "ones"}, {"sums"}) +
                    node("MatMul", {"sums", "ones"}, {"y"}) + output("y"))
      .prepare({.threads = 2});
}

bool runs_right(const Session& session, int64_t rows, int value) {
  const Array x = Array::of({rows, width}, std::vector(rows * width, static_cast<float>(value)));
  return first_output(session, {{"x", x}}) == Doubles(rows * width, 1.0 * value * width * width);
}

TEST(Concurrency, ThreadsShareOneSessionAndPlanEachShapeOnce) {
  constexpr int thread_count = 6;
  const Session session = summing_session();
  std::latch start(thread_count);
  std::vector<std::jthread> threads(thread_count);
  for (int value = 0; value < thread_count; ++value) {
    threads[value] = std::jthread([&, value] {
      start.arrive_and_wait();
      for (int run = 0; run < 100; ++run)
        EXPECT_TRUE(runs_right(session, 1 + run / 4 % 5 * 9, value));
    });
  }
  threads.clear();
  EXPECT_EQ(session.stats().plans_made, 5);
}

TEST(Concurrency, ASessionSurvivesAForkWhileAnotherThreadPlans) {
  const Session session = summing_session();
  ASSERT_TRUE(runs_right(session, 64, 1));
  const std::jthread busy([&](const std::stop_token& stop) {
    for (int run = 0; !stop.stop_requested(); ++run) {
      EXPECT_TRUE(runs_right(run % 2 == 0 ? session : summing_session(), 1 + run % 50, 2));
    }
  });
  for (int child = 0; child < 30; ++child) {
    const pid_t pid = fork();
    if (pid == 0) {
      alarm(30);  // a deadlock fails the test rather than hanging it
      _exit(runs_right(session, 64, 3) && runs_right(session, 70 + child, 4) ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(pid, &status, 0), pid);
    ASSERT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace tercel::onnx_writer
