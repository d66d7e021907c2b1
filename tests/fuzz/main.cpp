// libFuzzer's entry points, for the target that TERCEL_FUZZ_TARGET names.

#include <fmt/format.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "core/memory_budget.h"
#include "fuzz/mutator.h"
#include "fuzz/parts.h"
#include "fuzz/targets.h"
#include "serve/failure.h"
#include "tercel/cancel.h"
#include "tercel/error.h"

namespace tercel::fuzz {
namespace {

constexpr int64_t most_bytes = 16 << 20;
constexpr int most_seconds = 3;

const Target& target() {
  static const Target& chosen = []() -> const Target& {
    const char* name = std::getenv("TERCEL_FUZZ_TARGET");
    const auto found = std::ranges::find(targets(), name != nullptr ? name : "", &Target::name);
    if (found != targets().end()) return *found;
    fmt::print(stderr, "Set TERCEL_FUZZ_TARGET to one of these:\n");
    for (const Target& each : targets()) fmt::print("{}\n", each.name);
    std::exit(name != nullptr ? EXIT_FAILURE : EXIT_SUCCESS);
  }();
  return chosen;
}

std::span<const std::string> operator_names() {
  static const std::vector<std::string> sorted = [] {
    std::vector<std::string> names;
    for (const OperatorInfo& info : operators_of(target().encoding))
      names.push_back(info.name.substr(info.name.rfind(':') + 1));
    std::ranges::sort(names);
    return names;
  }();
  return sorted;
}

/// libFuzzer's own limit is by the wall clock, which a busy machine passes.
void limit_processor_time(int seconds) {
  std::signal(SIGPROF, [](int) { std::abort(); });
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void run(std::string_view input) {
  const auto budget = std::make_shared<MemoryBudget>(most_bytes);
  const MemoryBudget::Scope scope(*budget);
  // NOLINTBEGIN(bugprone-empty-catch): a refusal is no finding
  try {
    target().run(input);
  } catch (const Error&) {
  } catch (const serve::Failure&) {
  } catch (const Cancelled&) {
  } catch (const std::bad_alloc&) {
  }
  // NOLINTEND(bugprone-empty-catch)
}

}  // namespace
}  // namespace tercel::fuzz

using namespace tercel::fuzz;

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): the names are
// libFuzzer's
extern "C" {

size_t LLVMFuzzerMutate(char* data, size_t size, size_t most_size);

const char* __asan_default_options() { return "handle_abort=1:handle_sigill=1"; }
const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }

int LLVMFuzzerInitialize(int*, char***) {
  target();
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  limit_processor_time(most_seconds);
  run({data, size});
  limit_processor_time(0);
  return 0;
}

size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most_size, unsigned seed) {
  Mutator mutator(seed, operator_names());
  if (size == 0 || mutator.below(target().encoding == tercel::Encoding::autodetect ? 2 : 8) == 0)
    return LLVMFuzzerMutate(data, size, most_size);

  std::vector<std::string> parts = split({data, size}, part_separator);
  // The longer of two, since an archive has many short parts that say little.
  std::string& one = parts[mutator.below(parts.size())];
  std::string& other = parts[mutator.below(parts.size())];
  mutator.mutate(one.size() > other.size() ? one : other);
  return join(parts, part_separator).copy(data, most_size);
}
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

// AddressSanitizer's own ends the process where the real one throws.
void* operator new(std::size_t bytes) {
  if (void* block = bytes <= 4 * most_bytes ? std::malloc(bytes) : nullptr) return block;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
