#include "core/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <limits>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "core/allowance.h"
#include "core/memory.h"
#include "core/memory_budget.h"

namespace tercel::detail {
namespace {

// Long enough to bridge the gap between two runs in a loop, which saves a wake-up of some 50 us.
constexpr std::chrono::microseconds spin_before_sleep{500};

/// Spins until `ready()` or until `limit` has passed, and says which.
template <class Ready>
bool spin_until(const Ready& ready, std::chrono::microseconds limit) {
  using Clock = std::chrono::steady_clock;
  for (std::optional<Clock::time_point> deadline;;) {
    for (int spins = 0; spins < 256; ++spins) {
      if (ready()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("isb");  // `yield` does nothing on a core with one hardware thread
#endif
    }
    if (!deadline) deadline = Clock::now() + limit;
    if (Clock::now() > *deadline) return false;
    std::this_thread::yield();  // whoever we wait for may need this very core
  }
}

/// One worker's tasks. Its owner takes from the front and the others from the back.
class Stretch {
 public:
  void assign(int64_t first, int64_t last) {
    bounds_.store({static_cast<uint32_t>(first), static_cast<uint32_t>(last)},
                  std::memory_order_release);
  }

  std::optional<int64_t> take(bool from_front) {
    Bounds seen = bounds_.load(std::memory_order_relaxed);
    while (seen.first < seen.last) {
      const Bounds rest =
          from_front ? Bounds{seen.first + 1, seen.last} : Bounds{seen.first, seen.last - 1};
      if (bounds_.compare_exchange_weak(seen, rest)) return from_front ? seen.first : rest.last;
    }
    return std::nullopt;
  }

 private:
  struct alignas(8) Bounds {
    uint32_t first;
    uint32_t last;
  };
  std::atomic<Bounds> bounds_{};
};

/// Adds one to a count for as long as it lives.
template <class Count>
class Counted {
 public:
  explicit Counted(Count& count) : count_(count) { ++count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --count_; }

 private:
  Count& count_;
};

thread_local constinit int enclosing_loops = 0;

void run_alone(int64_t tasks, TaskFunction function, const void* context) {
  for (int64_t task = 0; task < tasks; ++task) function(context, task, 0);
}

/// Serves one loop at a time. The callers of any others are soloists, and each takes a processor
/// from the workers: one that had to share its processor would hold up its whole loop.
class Pool {
 public:
  void run(int threads, int64_t tasks, TaskFunction function, const void* context) {
    // Whoever asks for more threads than there are processors gets them.
    const int processors = std::max(processors_, threads);
    threads = std::min(threads, processors - soloists());
    if (threads > 1 && !busy_.exchange(true, std::memory_order_acquire)) {
      share({function, context, start_workers(threads), processors, MemoryBudget::current()},
            tasks);
    } else {
      const Counted soloist(soloists_);
      run_alone(tasks, function, context);
    }
  }

 private:
  enum State : int { idle, asleep, invited, working };  // NOLINT(*-enum-size): a futex is an int

  struct Loop {
    TaskFunction function;
    const void* context;
    int threads;
    int processors;
    MemoryBudget* budget;  ///< The caller's, if it has one.
  };

  // All that a worker needs to start comes over in one line. Processors fetch lines in pairs.
  struct alignas(2 * cache_line_bytes) Worker {
    std::atomic<State> state = idle;
    Stretch tasks;
    Loop loop{};
  };

  int soloists() const { return soloists_.load(std::memory_order_relaxed); }

  bool is_crowded_out(int index, int processors) const {
    return index > 0 && index + soloists() >= processors;
  }

  void share(const Loop& loop, int64_t tasks) {
    const int threads = loop.threads;
    for (int w = 0; w < threads; ++w) {
      workers_[w].loop = loop;
      workers_[w].tasks.assign(tasks * w / threads, tasks * (w + 1) / threads);
    }
    for (int w = 1; w < threads; ++w) {
      if (workers_[w].state.exchange(invited) == asleep) workers_[w].state.notify_one();
    }
    work(0);
    for (int w = 1; w < threads; ++w) dismiss(workers_[w]);

    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    failed_.store(false, std::memory_order_relaxed);
    busy_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
  }

  /// Returns how many threads there are to use, which is fewer if the system grants no more.
  int start_workers(int threads) {
    try {
      for (; started_ < threads; ++started_) std::thread(&Pool::serve, this, started_).detach();
    } catch (const std::system_error&) {
      return started_;
    }
    return threads;
  }

  void serve(int index) {
    pthread_setname_np(pthread_self(), "tercel");
    std::atomic<State>& state = workers_[index].state;
    const Counted in_loop(enclosing_loops);
    const auto is_invited = [&] { return state.load(std::memory_order_relaxed) == invited; };
    for (int processors = max_threads;;) {
      spin_until([&] { return is_invited() || is_crowded_out(index, processors); },
                 spin_before_sleep);
      if (State expected = idle; !is_invited() && state.compare_exchange_strong(expected, asleep)) {
        state.wait(asleep);
      }
      if (State expected = invited; state.compare_exchange_strong(expected, working)) {
        processors = workers_[index].loop.processors;
        work(index);
        state.store(idle, std::memory_order_release);
      }
    }
  }

  void work(int index) {
    const Loop loop = workers_[index].loop;
    std::optional<MemoryBudget::Scope> charging;
    if (loop.budget != nullptr) charging.emplace(*loop.budget);
    for (int distance = 0; distance < loop.threads; ++distance) {
      Stretch& stretch = workers_[(index + distance) % loop.threads].tasks;
      while (!is_crowded_out(index, loop.processors)) {
        const std::optional<int64_t> task = stretch.take(distance == 0);
        if (!task) break;
        try {
          loop.function(loop.context, *task, index);
        } catch (...) {
          if (!failed_.exchange(true)) failure_ = std::current_exception();
        }
      }
    }
  }

  // A worker that has not turned up yet is not waited for: its tasks are done already.
  static void dismiss(Worker& worker) {
    if (State seen = worker.state.load(std::memory_order_relaxed);
        seen == invited && worker.state.compare_exchange_strong(seen, idle)) {
      return;
    }
    const auto finished = [&] { return worker.state.load(std::memory_order_acquire) != working; };
    while (!spin_until(finished, spin_before_sleep)) {
    }
  }

  std::array<Worker, max_threads> workers_;  // the first is the caller

  alignas(2 * cache_line_bytes) std::atomic<bool> busy_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  int started_ = 1;

  // Apart from what each loop writes, so that reading it is free while there is one caller.
  alignas(2 * cache_line_bytes) std::atomic<int> soloists_ = 0;
  int processors_ = usable_cpu_count();
};

// Never destroyed, since its threads outlive main(). A forked child has none of them, and starts
// over.
Pool& process_pool() {
  static Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    return new Pool;
  }();
  return *pool;
}

}  // namespace

void run_on_pool(int threads, int64_t tasks, TaskFunction function, const void* context) {
  const Counted in_loop(enclosing_loops);
  if (enclosing_loops > 1 || tasks > std::numeric_limits<uint32_t>::max()) {
    run_alone(tasks, function, context);
    return;
  }
  const auto used = static_cast<int>(std::min<int64_t>({threads, tasks, max_threads}));
  process_pool().run(used, tasks, function, context);
}

void run_in_phases(int parts, int64_t phases, TaskFunction function, const void* context) {
  struct alignas(2 * cache_line_bytes) Counter {
    std::atomic<int64_t> phases = 0;
  };
  std::array<Counter, max_phase_parts> begun;
  std::array<Counter, max_phase_parts> ended;
  const auto attempt = [&](int64_t phase, int part) {
    int64_t expected = phase;
    if (!begun[part].phases.compare_exchange_strong(expected, phase + 1)) return false;
    function(context, phase, part);
    ended[part].phases.store(phase + 1, std::memory_order_release);
    return true;
  };
  // The pool may run these tasks one after another, so each must be able to finish all by itself.
  parallel_for(parts, parts, [&](int64_t own, int) {
    std::array<bool, max_phase_parts> adopted{};
    adopted[own] = true;
    for (int64_t phase = 0; phase < phases; ++phase) {
      for (int part = 0; part < parts; ++part) {
        if (adopted[part]) adopted[part] = attempt(phase, part) || part == own;
      }
      for (int part = 0; part < parts; ++part) {
        const auto is_done = [&] {
          return ended[part].phases.load(std::memory_order_acquire) > phase;
        };
        while (!spin_until(is_done, {})) adopted[part] = attempt(phase, part) || part == own;
      }
    }
  });
}

}  // namespace tercel::detail
