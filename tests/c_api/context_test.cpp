#include <array>
#include <cstring>
#include <thread>

#include "c_api/calls.h"
#include "support/allocations.h"

namespace tercel::c_calls {
namespace {

using namespace onnx_writer;

class CContext : public testing::Test {
 protected:
  Graph graph = build(scaling_model());
  Context context = context_of(graph);
  Floats x{{2, 2}, {1, 2, 3, 4}};
  const Values y{12, 26, 16, 32};
  Values buffer = Values(4, -1);
  size_t size = 0;
  tercel_tensor view{};
};

TEST_F(CContext, CopiesByIndexAndByName) {
  EXPECT_OK(tercel_set_input(context, 0, x));
  x.values[0] = 100;
  EXPECT_OK(tercel_compute(context));
  EXPECT_OK(tercel_get_output(context, 0, buffer.data(), 16, nullptr));
  EXPECT_EQ(buffer, y);

  EXPECT_OK(tercel_set_input_by_name(context, "bias", Floats{{2}, {0, 1}}));
  EXPECT_OK(tercel_compute(context));
  EXPECT_EQ(output_of(context), (Values{2, 7, 6, 13}));
  EXPECT_OK(tercel_get_output_by_name(context, "negated", buffer.data(), 16, &size));
  EXPECT_EQ(buffer, (Values{-1, -2, -3, -4}));
  EXPECT_EQ(size, 16);

  size_t index = 0;
  EXPECT_OK(tercel_input_index(context, "bias", &index));
  EXPECT_EQ(index, 1);
  EXPECT_OK(tercel_output_index(context, "y", &index));
  EXPECT_EQ(index, 0);
}

TEST_F(CContext, StopsOneRunWhenCancelledAndEachPastItsTimeout) {
  EXPECT_OK(tercel_set_input(context, 0, x));
  EXPECT_OK(tercel_cancel(context));
  EXPECT_STATUS(CANCELLED, "cancelled", tercel_compute(context));
  EXPECT_OK(tercel_compute(context));

  EXPECT_STATUS(BAD_INPUT, "at least 0", tercel_set_timeout(context, -1));
  EXPECT_OK(tercel_set_timeout(context, 1e-12));
  EXPECT_STATUS(CANCELLED, "deadline", tercel_compute(context));
  EXPECT_STATUS(NOT_READY, "not computed", tercel_view_output(context, 0, &view));
  EXPECT_OK(tercel_set_timeout(context, 0));
  EXPECT_OK(tercel_compute(context));
  EXPECT_EQ(output_of(context), y);
}

TEST_F(CContext, GivesActualShapes) {
  for (const int64_t batch : {3, 0, 1}) {
    run(context, Floats{{batch, 2}, Values(batch * 2, 1)});
    for (const auto look : {tercel_view_input, tercel_view_output}) {
      EXPECT_OK(look(context, 0, &view));
      EXPECT_EQ(view.dtype, TERCEL_F32);
      EXPECT_EQ(Extents(view.shape, view.shape + view.rank), (Extents{batch, 2}));
      EXPECT_EQ(view.size, batch * 8);
    }
  }
}

TEST_F(CContext, CopiesNothingIntoAShortBuffer) {
  run(context, x);
  EXPECT_STATUS(BUFFER_TOO_SMALL, "16 bytes",
                tercel_get_output(context, 0, buffer.data(), 15, &size));
  EXPECT_EQ(size, 16);
  EXPECT_EQ(buffer, Values(4, -1));
  size = 0;
  EXPECT_STATUS(BUFFER_TOO_SMALL, "", tercel_get_output(context, 0, nullptr, 0, &size));
  EXPECT_EQ(size, 16);
}

TEST_F(CContext, RefusesCallsOutOfOrder) {
  EXPECT_STATUS(NOT_READY, "\"x\" is not set", tercel_view_input(context, 0, &view));
  EXPECT_STATUS(NOT_READY, "\"x\" is missing", tercel_compute(context));
  EXPECT_OK(tercel_set_input(context, 0, x));
  EXPECT_STATUS(NOT_READY, "not computed", tercel_get_output(context, 0, buffer.data(), 16, &size));
  EXPECT_EQ(run(context, x), y);
  EXPECT_OK(tercel_clear(context));
  EXPECT_STATUS(NOT_READY, "not computed", tercel_view_output(context, 0, &view));
  EXPECT_STATUS(NOT_READY, "\"x\" is missing", tercel_compute(context));
}

TEST_F(CContext, RefusesUnknownIndicesAndNames) {
  EXPECT_STATUS(BAD_INPUT, "no input 2", tercel_set_input(context, 2, x));
  EXPECT_STATUS(BAD_INPUT, "no input 2", tercel_bind_input(context, 2, x));
  EXPECT_STATUS(BAD_INPUT, "no input 2", tercel_view_input(context, 2, &view));
  EXPECT_STATUS(BAD_INPUT, "no output 2", tercel_bind_output(context, 2, x));
  EXPECT_STATUS(BAD_INPUT, "no output", tercel_view_output(context, SIZE_MAX, &view));
  EXPECT_STATUS(BAD_INPUT, "no input \"y\"", tercel_set_input_by_name(context, "y", x));
  EXPECT_STATUS(BAD_INPUT, "no output \"x\"",
                tercel_get_output_by_name(context, "x", buffer.data(), 16, &size));
}

TEST_F(CContext, KeepsItsInputWhenItRefusesAnother) {
  EXPECT_OK(tercel_set_input(context, 0, x));
  const auto set = [&](tercel_dtype dtype, const Extents& shape, size_t bytes) {
    const tercel_tensor bad{dtype, static_cast<int32_t>(shape.size()), shape.data(), buffer.data(),
                            bytes};
    return tercel_set_input(context, 0, &bad);
  };
  EXPECT_STATUS(BAD_INPUT, "no element type 24", set(24, {2, 2}, 16));
  EXPECT_STATUS(BAD_INPUT, "has type int32", set(TERCEL_I32, {2, 2}, 16));
  EXPECT_STATUS(BAD_INPUT, "takes [batch, 2]", set(TERCEL_F32, {4}, 16));
  EXPECT_STATUS(BAD_INPUT, "takes 16 bytes, but 12", set(TERCEL_F32, {2, 2}, 12));
  EXPECT_STATUS(BAD_INPUT, "negative", set(TERCEL_F32, {-2, -2}, 16));
  EXPECT_STATUS(UNSUPPORTED, "12", set(TERCEL_F32, Extents(13, 1), 4));
  EXPECT_STATUS(OUT_OF_MEMORY, "", set(TERCEL_F32, {int64_t{1} << 62, 2}, 0));
  const tercel_tensor rankless{TERCEL_F32, -1, nullptr, buffer.data(), 4};
  EXPECT_STATUS(BAD_INPUT, "-1 axes", tercel_set_input(context, 0, &rankless));
  EXPECT_OK(tercel_compute(context));
  EXPECT_EQ(output_of(context), y);
}

TEST_F(CContext, CopiesUnalignedElementsButDoesNotBindThem) {
  alignas(float) std::array<char, 17> bytes{};
  std::memcpy(&bytes[1], x.values.data(), 16);
  const tercel_tensor unaligned{TERCEL_F32, 2, x.shape.data(), &bytes[1], 16};
  EXPECT_EQ(run(context, &unaligned), y);
  EXPECT_STATUS(BAD_INPUT, "aligned to 4", tercel_bind_input(context, 0, &unaligned));
  EXPECT_STATUS(BAD_INPUT, "aligned to 4", tercel_bind_output(context, 0, &unaligned));
}

TEST_F(CContext, UsesBoundMemoryUntilItIsTakenBack) {
  Floats result{{2, 2}, Values(4)};
  EXPECT_OK(tercel_bind_input(context, 0, x));
  EXPECT_OK(tercel_bind_output(context, 0, result));
  x.values[0] = 0;
  EXPECT_OK(tercel_compute(context));
  const Values first{10, 26, 16, 32};
  EXPECT_EQ(result.values, first);
  EXPECT_OK(tercel_view_output(context, 0, &view));
  EXPECT_EQ(view.data, result.values.data());

  Floats other{{2, 2}, Values(4)};
  EXPECT_OK(tercel_bind_output(context, 0, other));
  EXPECT_STATUS(NOT_READY, "not computed", tercel_view_output(context, 0, &view));
  EXPECT_EQ(run(context, Floats{{2, 2}, {1, 2, 3, 4}}), y);
  EXPECT_OK(tercel_clear(context));
  run(context, Floats{{2, 2}, Values(4)});
  EXPECT_EQ(x.values[0], 0);
  EXPECT_EQ(result.values, first);
  EXPECT_EQ(other.values, y);
}

TEST_F(CContext, RefusesOutputsThatDoNotFit) {
  EXPECT_OK(tercel_bind_input(context, 0, x));
  EXPECT_OK(tercel_bind_output(context, 0, x));
  EXPECT_STATUS(BAD_INPUT, "overlaps", tercel_compute(context));
  Floats small{{1, 2}, Values(2)};
  EXPECT_OK(tercel_bind_output(context, 0, small));
  EXPECT_STATUS(BAD_INPUT, "gives float32[2, 2]", tercel_compute(context));
  EXPECT_STATUS(NOT_READY, "", tercel_view_output(context, 0, &view));
}

TEST_F(CContext, AllocatesNothingOnceWarm) {
  Floats bound{{2, 2}, Values(4)};
  const auto rounds = [&] {
    const int64_t before = allocation_count();
    for (int round = 0; round < 3; ++round) {
      EXPECT_OK(tercel_set_input_by_name(context, "x", x));
      EXPECT_OK(tercel_bind_output(context, 1, bound));
      EXPECT_OK(tercel_compute(context));
      EXPECT_OK(tercel_get_output_by_name(context, "y", buffer.data(), 16, &size));
    }
    return allocation_count() - before;
  };
  EXPECT_GT(rounds(), 0);
  EXPECT_EQ(rounds(), 0);
  EXPECT_EQ(buffer, y);
}

TEST_F(CContext, OutlivesItsGraph) {
  graph.reset();
  EXPECT_EQ(run(context, x), y);
  tercel_graph_info info{};
  EXPECT_OK(tercel_context_describe(context, &info));
  EXPECT_STREQ(info.outputs[0].name, "y");
}

TEST_F(CContext, RunsBesideOthers) {
  std::vector<std::jthread> threads;
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    threads.emplace_back([&, value] {
      const Context own = context_of(graph);
      for (int round = 0; round < 100; ++round)
        EXPECT_EQ(run(own, Floats{{1, 2}, {value, 0}}), (Values{2 * value + 10, 20}));
    });
  }
}

TEST_F(CContext, KeepsStatisticsOfItsOwn) {
  const Builder builder = new_builder();
  EXPECT_OK(tercel_builder_set_record_times(builder, true));
  const Graph recording = build(scaling_model(), builder);
  const Context timed = context_of(recording);
  for (int round = 0; round < 10; ++round) run(timed, x);

  tercel_stats stats{};
  EXPECT_OK(tercel_get_stats(timed, &stats));
  EXPECT_EQ(stats.iterations, 10);
  EXPECT_EQ(stats.warmup_iter, 2);
  EXPECT_FALSE(stats.too_few_runs);
  EXPECT_NEAR(stats.warmup_time + stats.remain_time, stats.total_time, 1e-12);
  EXPECT_NEAR(stats.avg_time * 8, stats.remain_time, 1e-12);
  EXPECT_TRUE(0 < stats.p50_time && stats.p50_time <= stats.p90_time &&
              stats.p90_time <= stats.p99_time);
  EXPECT_OK(tercel_get_stats(context_of(recording), &stats));
  EXPECT_TRUE(stats.iterations == 0 && stats.avg_time == 0 && stats.too_few_runs);

  EXPECT_STATUS(BUFFER_TOO_SMALL, "", tercel_get_report(timed, nullptr, 0, &size));
  std::string report(size, '?');
  EXPECT_OK(tercel_get_report(timed, report.data(), report.size(), nullptr));
  EXPECT_EQ(report.find('\0'), size - 1);
  EXPECT_NE(report.find("native"), std::string::npos);
}

TEST_F(CContext, CarriesStateOfItsOwn) {
  const Builder builder = new_builder();
  EXPECT_OK(tercel_builder_add_state(builder, "total", "before"));
  const Graph sums = build(model(input("x", float32, {"1"}) + input("before", float32, {"1"}) +
                                 node("Add", {"x", "before"}, {"total"}) +
                                 node("Neg", {"total"}, {"y"}) + output("y") + output("total")),
                           builder);
  EXPECT_TRUE(info_of(sums).inputs[1].is_optional);
  const Context sum = context_of(sums);
  Floats one{{1}, {1}};
  EXPECT_EQ(run(sum, one), Values{-1});
  EXPECT_EQ(run(context_of(sums), one), Values{-1});
  EXPECT_EQ(run(sum, one), Values{-2});
  EXPECT_STATUS(BAD_INPUT, "is state", tercel_view_output(sum, 1, &view));
  EXPECT_OK(tercel_reset_state(sum));
  EXPECT_EQ(run(sum, one), Values{-1});

  EXPECT_OK(tercel_set_input(sum, 1, Floats{{1}, {50}}));
  EXPECT_EQ(run(sum, one), Values{-51});
  EXPECT_OK(tercel_clear(sum));
  EXPECT_EQ(run(sum, one), Values{-52});
}

TEST_F(CContext, PassesStrings) {
  const Context joiner = context_of(build(model(
      input("x", string, {"n"}) + node("StringConcat", {"x", "x"}, {"y"}) + output("y"), 20)));
  const Extents shape{2};
  std::array<tercel_bytes, 2> texts{{{"a\0b", 3}, {nullptr, 0}}};
  const tercel_tensor strings{TERCEL_STRING, 1, shape.data(), texts.data(), sizeof texts};
  EXPECT_STATUS(BAD_INPUT, "cannot be bound", tercel_bind_input(joiner, 0, &strings));
  EXPECT_OK(tercel_set_input(joiner, 0, &strings));
  texts[1].size = 1;
  EXPECT_STATUS(BAD_INPUT, "is null", tercel_set_input(joiner, 0, &strings));
  EXPECT_OK(tercel_compute(joiner));
  EXPECT_OK(tercel_get_output(joiner, 0, texts.data(), sizeof texts, nullptr));
  EXPECT_EQ(std::string(static_cast<const char*>(texts[0].data), texts[0].size),
            std::string("a\0ba\0b", 6));
  EXPECT_EQ(texts[1].size, 0);
}

}  // namespace
}  // namespace tercel::c_calls
