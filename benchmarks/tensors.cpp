// Times one workload on tensors, and prints JSON. Without arguments it lists the workloads.
//
//   tercel-tensors WORKLOAD [lazy | eager | compiled] [SECONDS]

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>

#include "benchmarks/tensor_workloads.h"
#include "tercel/evaluate.h"
#include "tercel/modes.h"

namespace workloads {
namespace {

std::vector<Entry>& all() {
  static std::vector<Entry> entries;
  return entries;
}

template <class Action>
double seconds_for(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Not getrusage, whose peak starts at that of the parent process.
int64_t peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void measure(const std::string& name, const std::string& mode, double budget) {
  const auto entry = std::ranges::find(all(), name, &Entry::name);
  if (entry == all().end()) throw std::invalid_argument("there is no workload " + name);
  if (mode != "lazy" && mode != "eager" && mode != "compiled") {
    throw std::invalid_argument("there is no mode " + mode);
  }
  const Workload workload = entry->make();
  tercel::compute(workload.arguments);
  const tercel::ModeScope scope({.eager = mode == "eager"});
  const tercel::Compiled compiled = tercel::compile(workload.function);
  const bool is_compiled = mode == "compiled";
  std::vector<tercel::Tensor> results;
  const auto call = [&] {
    if (is_compiled) {
      compiled(workload.arguments, results);
    } else {
      results = workload.function(workload.arguments);
      tercel::compute(results);
    }
  };

  const double first = seconds_for(call);
  const double first_element = tercel::elements_of(results[0]).to_doubles()[0];
  std::vector<double> times;
  while (times.empty() || budget > 0) budget -= times.emplace_back(seconds_for(call));
  std::ranges::sort(times);
  const int64_t peak = peak_bytes();
  fmt::print(R"({{"workload": "{}", "mode": "{}", "seconds": {:.4g}, "first_seconds": {:.4g}, )"
             R"("calls": {}, "plans": {}, "peak_bytes": {}, "first_element": {:.6g}}})"
             "\n",
             name, mode, times[times.size() / 2], first, times.size(),
             tercel::tensor_stats().plans_made, peak, first_element);
}

}  // namespace

bool add(std::initializer_list<Entry> entries) {
  all().insert(all().end(), entries);
  return true;
}

}  // namespace workloads

int main(int count, char** arguments) try {
  if (count < 2) {
    for (const workloads::Entry& entry : workloads::all()) fmt::print("{}\n", entry.name);
    return 0;
  }
  workloads::measure(arguments[1], count > 2 ? arguments[2] : "lazy",
                     count > 3 ? std::stod(arguments[3]) : 1);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
