// What rounds.c times, without a guest:
//
//   tercel-wasi-nn-native MODEL ROUNDS EXTENT...
//
// It prints the seconds of a run on one thread, and of a run between copies of its input and
// output.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "core/stopwatch.h"
#include "tercel/model.h"

namespace {

/// As the guest's are, since a copy's speed depends on where in their pages its two ends lie.
auto page_aligned(const tercel::Array& array) {
  constexpr int64_t page = 4096;
  void* copy = std::aligned_alloc(page, (array.byte_size() / page + 1) * page);
  std::memcpy(copy, array.data(), array.byte_size());
  return std::unique_ptr<void, void (*)(void*)>(copy, std::free);
}

template <class Round>
double seconds_of(int rounds, const Round& round) {
  double best = std::numeric_limits<double>::infinity();
  for (int batch = 0; batch < 20; ++batch) {
    tercel::Stopwatch stopwatch;
    for (int i = 0; i < rounds; ++i) round();
    best = std::min(best, stopwatch.lap() / rounds);
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace tercel;
  if (argc < 4) throw std::invalid_argument("usage: tercel-wasi-nn-native MODEL ROUNDS EXTENT...");
  const Session session = load(argv[1]).prepare({.threads = 1});
  const int rounds = std::stoi(argv[2]);
  Shape shape;
  for (int i = 3; i < argc; ++i) shape.push_back(std::stoi(argv[i]));

  const Array input = Array::uninitialized(DType::f32, shape);
  for (int i = 0; float& element : input.values<float>()) element = static_cast<float>(i++ % 7);
  const auto x = page_aligned(input);
  Array output;
  const auto run = [&] { session.run(std::span(&input, 1), std::span(&output, 1)); };
  run();
  const auto y = page_aligned(output);

  const double alone = seconds_of(rounds, run);
  const double with_copies = seconds_of(rounds, [&] {
    std::memcpy(input.data(), x.get(), input.byte_size());
    run();
    std::memcpy(y.get(), output.data(), output.byte_size());
  });
  fmt::print("{} {}\n", alone, with_copies);
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
