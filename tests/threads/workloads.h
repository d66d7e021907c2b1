#pragma once

// Work for many threads and processes at once. `make test-threads` runs this folder under
// ThreadSanitizer.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <latch>
#include <thread>

#include "support/onnx_writer.h"
#include "support/sessions.h"

namespace tercel::onnx_writer {

inline constexpr int thread_count = 8;
inline constexpr int64_t summed_width = 128;

/// Starts `body(id)` on `count` threads at the same moment, and waits for them.
inline void on_threads(const std::function<void(int)>& body, int count = thread_count) {
  std::latch start(count);
  std::vector<std::jthread> threads(count);
  for (int id = 0; id < count; ++id) {
    threads[id] = std::jthread([&, id] {
      start.arrive_and_wait();
      body(id);
    });
  }
}

/// Whether `body` meets its expectations in a forked child.
inline bool passes_in_child(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // a deadlock fails the test rather than hanging it
    body();
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// Two products with a matrix of ones.
inline Model summing_model() {
  constexpr int64_t width = summed_width;
  return load_graph(input("x", float32, {"rows", std::to_string(width)}) +
                    weight("ones", {width, width}, std::vector<float>(width * width, 1)) +
                    node("MatMul", {"x", "ones"}, {"sums"}) +
                    node("MatMul", {"sums", "ones"}, {"y"}) + output("y"));
}

inline Array rows_of(int64_t rows, int value) {
  return Array::of({rows, summed_width},
                   std::vector(rows * summed_width, static_cast<float>(value)));
}

inline Doubles sums_of(int64_t rows, int value) {
  Doubles sums(rows * summed_width, 1.0 * value * summed_width * summed_width);
  return sums;
}

inline void expect_sums(const Session& session, int64_t rows, int value) {
  EXPECT_EQ(first_output(session, {{"x", rows_of(rows, value)}}), sums_of(rows, value));
}

/// Appends `x` to a list that it keeps, and gives the list's sum.
inline Session appending_session() {
  const Bytes axis = attribute("axis", 2, integer_field(3, 0));
  return load_graph(input("x", float32, {"n"}) + input("past", float32, {"length"}) +
                    node("Concat", {"past", "x"}, {"present"}, axis) +
                    node("ReduceSum", {"present"}, {"sum"}) + output("present") + output("sum"))
      .prepare({.state = {{"present", "past"}}});
}

}  // namespace tercel::onnx_writer
