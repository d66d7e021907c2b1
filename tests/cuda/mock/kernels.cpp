// Kernels. The real NVRTC, which the mock links to, compiles each for sm_90. In place of its cubin
// comes the same source as the host's compiler builds it, and a block's threads run as coroutines.

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "backends/cuda/api/nvrtc.h"
#include "cuda/mock/mock.h"

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
namespace tercel::cuda {

/// As `after_kernel` below defines it.
struct CUfunc_st {
  int most_threads;
  int parameter_count;
  const int* sizes;  // negative for a pointer
  void (*run)(const uint64_t* arguments, unsigned block, unsigned thread, void (*barrier)());
};

}  // namespace tercel::cuda

namespace tercel::mock {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view before_kernel = R"(
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define CAST(name, To, From) static inline To name(From x) { return __builtin_bit_cast(To, x); }
CAST(__float_as_uint, unsigned, float) CAST(__uint_as_float, float, unsigned)
CAST(__double_as_longlong, long long, double) CAST(__longlong_as_double, double, long long)
CAST(half_of_bits, _Float16, unsigned short) CAST(bits_of_half, unsigned short, _Float16)
#define ONE(g) static inline float g(float x) { return __builtin_##g##f(x); } \
  static inline double g(double x) { return __builtin_##g(x); }
#define TWO(g) static inline float g(float x, float y) { return __builtin_##g##f(x, y); } \
  static inline double g(double x, double y) { return __builtin_##g(x, y); }
ONE(fabs) ONE(floor) ONE(ceil) ONE(rint) ONE(trunc) ONE(sqrt) ONE(exp) ONE(exp2) ONE(expm1) ONE(log)
ONE(log1p) ONE(erf) ONE(erfc) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh)
ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh)
TWO(pow) TWO(fmod) TWO(copysign) TWO(fmax) TWO(fmin)
#undef CAST
#undef ONE
#undef TWO
static inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
static inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class A, class B> auto min(A a, B b) { return +(a < b ? a : b); }
template <class A, class B> auto max(A a, B b) { return +(a > b ? a : b); }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long)a * b >> 32; }
static struct { unsigned x; } blockIdx, threadIdx;
static void (*mock_barrier)();
static inline void __syncthreads() { const auto own = threadIdx; mock_barrier(); threadIdx = own; }
)";

constexpr std::string_view after_kernel = R"(
template <class T> constexpr int mock_size = sizeof(T);
template <class T> constexpr int mock_size<T*> = -(int)sizeof(T);
template <class> struct Mock;
template <class... P> struct Mock<void(P...)> {
  static constexpr int count = sizeof...(P), sizes[] = {mock_size<P>...};
  Mock(P... arguments) { tercel_kernel(arguments...); }
  static void run(const unsigned long* next, unsigned block, unsigned thread, void (*barrier)()) {
    blockIdx.x = block, threadIdx.x = thread, mock_barrier = barrier;
    Mock{*(P*)next++...};
  }
};
using Mocked = Mock<decltype(tercel_kernel)>;
struct MockFunction { int threads, count; const int* sizes; decltype(Mocked::run)* run; };
MockFunction mock_function{ITEMS, Mocked::count, Mocked::sizes, Mocked::run};
)";

/// A name in the folder for temporary files. The file goes with this object.
struct Scratch {
  Scratch() { close(mkstemp(path.data())); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { unlink(path.c_str()); }

  std::string path = fs::temp_directory_path() / "tercel-mock-XXXXXX";
};

void replace(std::string& text, std::string_view from, std::string_view to) {
  if (const size_t at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

/// The size of a shared library, a space, and the library.
std::string build_for_host(std::string source) {
  replace(source, R"(asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)))", "y = half_of_bits(x)");
  replace(source, R"(asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)))", "y = bits_of_half(x)");
  const Scratch text;
  const Scratch library;
  std::ofstream(text.path) << before_kernel << source << after_kernel;
  const std::string command =
      TERCEL_HOST_COMPILER
      " -std=c++17 -w -pipe -shared -fPIC -nostdlib -fno-exceptions -fno-gnu-unique"
      " -O1 -march=native -ffp-contract=off -o '" +
      library.path + "' -x c++ '" + text.path + "' -lgcc";
  // NOLINTNEXTLINE(bugprone-command-processor)
  expect(std::system(command.c_str()) == 0, "the mock lacks something that a kernel uses");
  std::ostringstream binary;
  binary << fs::file_size(library.path) << ' ' << std::ifstream(library.path).rdbuf();
  return binary.str();
}

/// Runs each thread of a block as far as its next barrier, in turn. A context only gives a thread
/// its stack: a jump is many times quicker than `swapcontext`, which calls the system.
// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
class Block {
 public:
  static void run(unsigned count, const std::function<void(unsigned thread)>& body) {
    work = &body;
    for (ended = 0; ended < count;) {
      expect(ended == 0, "all the threads of a block must reach a barrier");
      for (running = 0; running < count; ++running) resume();
    }
  }

  static void wait() {
    if (_setjmp(threads[running]) == 0) _longjmp(scheduler, 1);
  }

 private:
  [[noreturn]] static void serve() {
    for (;; wait()) {
      (*work)(running);
      ++ended;
    }
  }

  static void resume() {
    if (_setjmp(scheduler) != 0) return;
    if (running < started) _longjmp(threads[running], 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = stacks[started++], .ss_size = sizeof stacks[0]};
    makecontext(&context, serve, 0);
    setcontext(&context);
  }

  static inline const std::function<void(unsigned)>* work;
  static inline unsigned started, running, ended;
  static inline jmp_buf scheduler, threads[1024];
  static inline char stacks[1024][(64 << 10) + 320];  // askew, to spread over the caches' sets
};
// NOLINTEND(modernize-avoid-setjmp-longjmp)

// A program is compiled on the thread that created it.
thread_local std::string last_source;
thread_local std::string last_binary;

template <class... Arguments>
nvrtcResult call_real(const char* name, Arguments... arguments) {
  return reinterpret_cast<nvrtcResult (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" {

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
  last_source = source;
  return call_real("nvrtcCreateProgram", program, source, name, count, headers, names);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  expect(call_real("nvrtcGetCUBINSize", program, size) == NVRTC_SUCCESS && *size > 0,
         "NVRTC must have made a cubin");
  last_binary = build_for_host(last_source);
  *size = last_binary.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram, char* cubin) {
  last_binary.copy(cubin, last_binary.size());
  return NVRTC_SUCCESS;
}

CUresult cuModuleLoadData(void** module, const char* image) {
  expect_no_capture();
  char* end = nullptr;
  const int64_t size = std::strtol(image, &end, 10);
  const Scratch library;
  std::ofstream(library.path).write(end + 1, size);
  *module = dlopen(library.path.c_str(), RTLD_NOW);
  return *module != nullptr ? CUDA_SUCCESS : static_cast<CUresult>(200);  // an invalid image
}

CUresult cuModuleUnload(void* /*module*/) {
  expect_no_capture();
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, void* module, const char* name) {
  expect(dlsym(module, name) != nullptr, "the entry point must have that very name");
  *function = static_cast<CUfunction>(dlsym(module, "mock_function"));
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  expect(grid_y * grid_z * block_y * block_z == 1 && shared_bytes == 0 && extra == nullptr,
         "the mock has one axis, and static shared memory");
  expect(blocks >= 1 && blocks < 1U << 31, "a grid has from 1 to 2^31 - 1 blocks");
  expect(threads >= 1 && std::cmp_less_equal(threads, std::min(function->most_threads, 1024)),
         "a block must be within the launch bounds");
  std::vector<uint64_t> arguments(function->parameter_count);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const int size = function->sizes[i];
    std::memcpy(&arguments[i], parameters[i], size < 0 ? sizeof(void*) : size);
    if (size < 0) expect_on_device(*static_cast<void**>(parameters[i]), 0, -size);
  }
  ++tercel_mock_controls.kernel_launches;
  const auto work = [=] {
    for (unsigned block = blocks; block-- > 0;) {
      Block::run(threads, [&](unsigned thread) {
        function->run(arguments.data(), block, thread, Block::wait);
      });
    }
  };
  return enqueue(stream, work) ? CUDA_SUCCESS : capture_invalidated;
}

}  // extern "C"
}  // namespace tercel::mock
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
