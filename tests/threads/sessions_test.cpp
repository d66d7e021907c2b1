#include <algorithm>
#include <numeric>

#include "tercel/binding.h"
#include "tercel/cancel.h"
#include "tercel/error.h"
#include "threads/workloads.h"

namespace tercel::onnx_writer {
namespace {

/// Adds the positions of the elements of `x` that are not 0, `rounds` times over. Only a run can
/// tell how many there are, so it has segments, a step that runs by itself, and a loop.
Session looping_session() {
  const Bytes body = input("round", int64, {}) + input("go", boolean, {}) +
                     input("before", int64, {"1", "found"}) + node("Identity", {"go"}, {"again"}) +
                     node("Add", {"before", "places"}, {"after"}) + output("again") +
                     output("after");
  return load_graph(input("x", float32, {"n"}) + input("rounds", int64, {}) +
                    node("Relu", {"x"}, {"active"}) + node("NonZero", {"active"}, {"places"}) +
                    node("Sub", {"places", "places"}, {"zeros"}) +
                    node("Loop", {"rounds", "", "zeros"}, {"totals"},
                         attribute("body", 5, bytes_field(6, body))) +
                    node("ReduceSum", {"totals"}, {"y"}) + output("y"))
      .prepare({.threads = 2});
}

Doubles run_loop(const Session& session, int64_t ones, int64_t rounds) {
  std::vector<float> x(200);
  std::fill_n(x.begin(), ones, 1);
  return first_output(session,
                      {{"x", float_list(x)}, {"rounds", Array::of<int64_t>({}, {rounds})}});
}

TEST(EightThreads, PlanEachShapeOnce) {
  const Session session = summing_model().prepare({.threads = 2});
  on_threads([&](int id) {
    for (int run = 0; run < 60; ++run) expect_sums(session, 1 + run / 4 % 5 * 9, id);
  });
  EXPECT_EQ(session.stats().plans_made, 5);
}

TEST(EightThreads, PlanShapesOfTheirOwn) {
  const Session session = summing_model().prepare({.threads = 3});
  on_threads([&](int id) {
    for (int run = 0; run < 6; ++run) expect_sums(session, 1 + run * thread_count + id, id);
  });
  EXPECT_EQ(session.stats().plans_made, 6 * thread_count);
}

TEST(EightThreads, PrepareAndDropSessionsOfOneModel) {
  const Model model = summing_model();
  on_threads([&](int id) {
    for (int run = 0; run < 6; ++run) expect_sums(model.prepare({.threads = 2}), 1 + 9 * run, id);
  });
}

TEST(EightThreads, RunSegmentsAndLoops) {
  const Session session = looping_session();
  on_threads([&](int id) {
    for (int run = 0; run < 12; ++run) {
      const int ones = 1 + (id + run) % 10;
      EXPECT_EQ(run_loop(session, ones, run), Doubles{run * ones * (ones - 1) / 2.0});
    }
  });
}

TEST(EightThreads, FailAndAreCancelledBesideOthers) {
  const Session session = looping_session();
  std::stop_source stop;
  on_threads([&](int id) {
    if (id % 2 == 1) {
      const CancelScope scope({.token = stop.get_token()});
      EXPECT_THROW(run_loop(session, 3, int64_t{1} << 60), Cancelled);
    }
    EXPECT_THROW(session.run({{"x", integer_list({1})}, {"rounds", integer_list({1})}}), Error);
    EXPECT_EQ(run_loop(session, 3, 5), Doubles{15});
    stop.request_stop();
  });
}

TEST(EightThreads, TakeTurnsWithStateWhileItIsReadAndCloned) {
  constexpr int runs = 10;
  const Session session = appending_session();
  const NamedArrays one{{"x", float_list({1})}};
  std::vector<double> sums(size_t{thread_count} * runs);
  on_threads([&](int id) {
    for (int run = 0; run < runs; ++run) {
      const double sum = sums[id * runs + run] = first_output(session, one).at(0);
      const Session clone = session.clone();
      const auto length = static_cast<double>(clone.state().at(0).second.size());
      EXPECT_GE(length, sum);
      EXPECT_EQ(first_output(clone, one), Doubles{length + 1});
      EXPECT_GE(session.state().at(0).second.size(), length);
    }
  });
  std::vector<double> each_once(sums.size());
  std::iota(each_once.begin(), each_once.end(), 1);
  std::ranges::sort(sums);
  EXPECT_EQ(sums, each_once);
}

TEST(EightThreads, BindASessionAndItsClones) {
  const Session session = summing_model().prepare({.threads = 2});
  on_threads([&](int id) {
    Binding binding(id % 2 == 0 ? session : session.clone());
    for (int run = 0; run < 20; ++run) {
      const int64_t rows = 1 + run / 5 * 11;
      binding.bind_input(0, rows_of(rows, id + run));
      binding.run();
      EXPECT_EQ(binding.output(0).to_doubles(), sums_of(rows, id + run));
    }
  });
}

TEST(EightThreads, ReadStatisticsAndReportsWhileOthersRun) {
  const Session session = summing_model().prepare({.threads = 2, .record_times = true});
  on_threads([&](int id) {
    for (int run = 1; run <= 10; ++run) {
      expect_sums(session, run, id);
      EXPECT_GE(session.stats().iterations, run);
      const NamedArrays inputs{{"x", rows_of(run + 1, id)}};
      EXPECT_EQ(session.profile(inputs).size(), session.report(inputs).kernels.size());
    }
  });
  EXPECT_EQ(session.stats().iterations, 10 * thread_count);
}

}  // namespace
}  // namespace tercel::onnx_writer
