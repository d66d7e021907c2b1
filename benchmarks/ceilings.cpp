// Measures this machine's peak rates of f32 arithmetic and of reading memory, and prints JSON.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/ceilings.cpp"
#include <fmt/core.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <sys/mman.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

HWY_BEFORE_NAMESPACE();
namespace ceilings::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> floats;
using Vector = hn::Vec<decltype(floats)>;

/// Makes the compiler compute a value that nothing else needs.
void keep(Vector value) {
  [[maybe_unused]] const volatile float kept = hn::GetLane(hn::SumOfLanes(floats, value));
}

/// Gives the count of operations done.
double multiply_add(int steps) {
  // Two pipes with a latency of four need eight chains. Twelve still fit in AVX2's registers.
  constexpr int chain_count = 12;
  const Vector half = hn::Set(floats, 0.5F);
  Vector chains[chain_count];
  for (int c = 0; c < chain_count; ++c) chains[c] = hn::Iota(floats, c + 2);
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll chain_count
    for (Vector& chain : chains) chain = hn::MulAdd(chain, half, half);
  }
#pragma GCC unroll chain_count
  for (const Vector& chain : chains) keep(chain);
  return 2.0 * steps * chain_count * hn::Lanes(floats);
}

/// Gives the count of bytes read.
double read(std::span<const float> values) {
  // One stream does not keep enough cache lines in flight to fill a core's path to memory.
  constexpr int stream_count = 5;
  const size_t lanes = hn::Lanes(floats);
  const size_t length = values.size() / stream_count / lanes * lanes;
  Vector sums[stream_count];
  for (Vector& sum : sums) sum = hn::Zero(floats);
  for (size_t i = 0; i < length; i += lanes) {
#pragma GCC unroll stream_count
    for (int s = 0; s < stream_count; ++s) sums[s] += hn::Load(floats, &values[s * length + i]);
  }
#pragma GCC unroll stream_count
  for (const Vector& sum : sums) keep(sum);
  return stream_count * length * sizeof(float);
}

}  // namespace
}  // namespace ceilings::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ceilings {
namespace {

HWY_EXPORT(multiply_add);
HWY_EXPORT(read);

/// The most work a second in any of several rounds, when all threads call `work(thread)` at once.
double best_rate(int thread_count, const std::function<double(int)>& work) {
  using Clock = std::chrono::steady_clock;
  constexpr int rounds = 20;
  std::barrier together(thread_count);
  double best = 0;
  const auto take_part = [&](int thread) {
    for (int round = 0; round < rounds; ++round) {
      together.arrive_and_wait();
      const Clock::time_point start = Clock::now();
      const double share = work(thread);
      together.arrive_and_wait();
      const std::chrono::duration<double> taken = Clock::now() - start;
      if (thread == 0) best = std::max(best, thread_count * share / taken.count());
    }
  };
  std::vector<std::jthread> others;
  for (int thread = 1; thread < thread_count; ++thread) others.emplace_back(take_part, thread);
  take_part(0);
  return best;
}

double flops_per_second(int thread_count) {
  return best_rate(thread_count, [](int) { return HWY_DYNAMIC_DISPATCH(multiply_add)(5'000'000); });
}

double bytes_per_second(int thread_count) {
  constexpr size_t bytes = size_t{1} << 30;  // far more than any cache holds
  constexpr size_t huge_page = size_t{2} << 20;
  const std::unique_ptr<float, void (*)(void*)> memory(
      static_cast<float*>(std::aligned_alloc(huge_page, bytes)), std::free);
  if (!memory) throw std::bad_alloc();
  madvise(memory.get(), bytes, MADV_HUGEPAGE);
  const std::span values(memory.get(), bytes / sizeof(float));
  std::ranges::fill(values, 1.0F);
  const size_t share = bytes / huge_page / thread_count * huge_page / sizeof(float);
  return best_rate(thread_count, [&](int thread) {
    return HWY_DYNAMIC_DISPATCH(read)(values.subspan(thread * share, share));
  });
}

}  // namespace
}  // namespace ceilings

int main(int argc, char** argv) try {
  const int thread_count = argc == 2 ? std::stoi(argv[1]) : 0;
  if (thread_count < 1) throw std::invalid_argument("expected a positive count of threads");
  fmt::print("{{\"flops_per_second\": {:.4g}, \"bytes_per_second\": {:.4g}}}\n",
             ceilings::flops_per_second(thread_count), ceilings::bytes_per_second(thread_count));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\nusage: tercel-ceilings THREADS\n", error.what());
  return 1;
}
#endif
