// What a call through tercel.h adds to `Session::run`, on one thread. The model is a single Neg, so
// that little else is timed.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/stopwatch.h"
#include "support/onnx_writer.h"
#include "tercel.h"
#include "tercel/model.h"

namespace tercel {
namespace {

void check(tercel_status status) {
  if (status != TERCEL_OK) throw std::runtime_error(tercel_last_error());
}

/// The median seconds of each call. They take turns, so that a slow spell falls on all alike.
std::vector<double> median_seconds(const std::vector<std::function<void()>>& calls, int repeats) {
  constexpr int rounds = 51;
  std::vector<std::vector<double>> samples(calls.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < calls.size(); ++i) {
      // The cache takes a few calls to fill with a large tensor.
      for (int repeat = 0; repeat < 3; ++repeat) calls[i]();
      Stopwatch stopwatch;
      for (int repeat = 0; repeat < repeats; ++repeat) calls[i]();
      samples[i].push_back(stopwatch.lap() / repeats);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[rounds / 2]);
  }
  return medians;
}

void print_row(const Session& session, const tercel_graph* graph, int64_t count, int repeats) {
  const auto floats = [&] { return Array::zeros(DType::f32, {count}); };
  const Array x = floats();
  const Array y = floats();
  const size_t size = x.byte_size();
  const tercel_tensor input{TERCEL_F32, 1, &count, x.data(), size};
  const tercel_tensor output{TERCEL_F32, 1, &count, y.data(), size};
  Array given = x;
  Array result = y;
  const Array own_input = floats();
  Array own_output = floats();

  tercel_context* bound = nullptr;
  tercel_context* copying = nullptr;
  check(tercel_context_create(graph, &bound));
  check(tercel_context_create(graph, &copying));
  check(tercel_bind_input(bound, 0, &input));
  check(tercel_bind_output(bound, 0, &output));

  const auto run = [&] { session.run({&given, 1}, {&result, 1}); };
  const auto compute = [&] { check(tercel_compute(bound)); };
  const auto run_with_copies = [&] {
    std::memcpy(own_input.data(), x.data(), size);
    session.run({&own_input, 1}, {&own_output, 1});
    std::memcpy(y.data(), own_output.data(), size);
  };
  const auto set_compute_get = [&] {
    check(tercel_set_input(copying, 0, &input));
    check(tercel_compute(copying));
    check(tercel_get_output(copying, 0, y.data(), size, nullptr));
  };
  fmt::print("| {} |", count);
  for (const double seconds :
       median_seconds({run, compute, run_with_copies, set_compute_get}, repeats))
    fmt::print(" {:.3f} |", seconds * 1e6);
  fmt::print("\n");
  tercel_context_free(bound);
  tercel_context_free(copying);
}

void print_table() {
  using namespace onnx_writer;
  const Bytes file = model(input("x", float32, {"n"}) + node("Neg", {"x"}, {"y"}) + output("y"));
  const Session session = load_bytes(file).prepare({.threads = 1});
  const tercel_bytes blob{file.data(), file.size()};
  tercel_builder* builder = nullptr;
  tercel_graph* graph = nullptr;
  check(tercel_builder_create(&builder));
  check(tercel_builder_set_threads(builder, 1));
  check(tercel_build_from_bytes(builder, &blob, 1, &graph));

  fmt::print(
      "| Floats | `Session::run`, µs | `tercel_compute`, bound | `Session::run` and two `memcpy` "
      "| Set, compute and get |\n|--:|--:|--:|--:|--:|\n");
  print_row(session, graph, 4, 10'000);
  print_row(session, graph, 3 * 224 * 224, 50);
  print_row(session, graph, 3 * 1080 * 1920, 1);
  tercel_graph_free(graph);
  tercel_builder_free(builder);
}

}  // namespace
}  // namespace tercel

int main() try {
  tercel::print_table();
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
