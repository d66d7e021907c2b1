// libcuda: one device, its memory, streams, events and graphs.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "cuda/mock/mock.h"

tercel::mock::Controls tercel_mock_controls;

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr, misc-use-internal-linkage)
namespace tercel::cuda {

using Work = std::vector<std::function<void()>>;

struct CUctx_st {};
struct CUgraph_st : Work {};
struct CUgraphExec_st : Work {};

struct CUstream_st {
  std::deque<std::function<void()>> pending;
  size_t done = 0;
  std::optional<Work> capture;
};

struct CUevent_st {
  CUstream stream = nullptr;
  size_t position = 0;
};

}  // namespace tercel::cuda

namespace tercel::mock {
namespace {

using Allocations = std::map<const char*, int64_t>;

constexpr size_t memory_bytes = size_t{4} << 30;

CUctx_st primary_context;
thread_local int pushed = 0;
thread_local int capturing = 0;
std::mutex memory_mutex;
std::mutex processor_mutex;
// Never destroyed, since buffers may be freed while the process ends.
Allocations& device_memory = *new Allocations;
Allocations& pinned_memory = *new Allocations;

void expect_within(const Allocations& memory, const void* start, int64_t bytes) {
  const std::scoped_lock lock(memory_mutex);
  const auto* first = static_cast<const char*>(start);
  const auto found = std::make_reverse_iterator(memory.upper_bound(first));
  expect(found != memory.rend() && first + bytes <= found->first + found->second,
         &memory == &pinned_memory ? "an asynchronous copy needs pinned memory"
                                   : "the bytes must be within an allocation on the device");
}

CUresult allocate(Allocations& memory, void** result, size_t bytes) {
  expect_no_capture();
  expect(bytes > 0, "an allocation has at least one byte");
  if (bytes > memory_bytes || posix_memalign(result, 256, bytes) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;
  std::memset(*result, 0xFF, bytes);
  const std::scoped_lock lock(memory_mutex);
  memory[static_cast<char*>(*result)] = static_cast<int64_t>(bytes);
  return CUDA_SUCCESS;
}

CUresult release(Allocations& memory, void* start) {
  expect_no_capture();
  const std::scoped_lock lock(memory_mutex);
  expect(memory.erase(static_cast<char*>(start)) == 1, "only an allocation can be freed");
  std::free(start);
  return CUDA_SUCCESS;
}

CUresult copy(void* to, const Allocations& target, const void* from, const Allocations& source,
              size_t bytes, CUstream stream) {
  const auto work = [=, &target, &source] {
    expect_within(target, to, static_cast<int64_t>(bytes));
    expect_within(source, from, static_cast<int64_t>(bytes));
    std::memcpy(to, from, bytes);
  };
  return enqueue(stream, work) ? CUDA_SUCCESS : capture_invalidated;
}

CUresult run_until(CUstream stream, size_t position) {
  expect_no_capture();
  const std::scoped_lock lock(processor_mutex);
  for (; stream->done < position; ++stream->done, stream->pending.pop_front()) {
    stream->pending.front()();
  }
  return CUDA_SUCCESS;
}

template <class T, class Value>
CUresult give(T* result, Value value) {
  *result = value;
  return CUDA_SUCCESS;
}

template <class T>
CUresult destroy(T* object) {
  delete object;
  return CUDA_SUCCESS;
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace

void expect(bool holds, std::string_view contract) {
  if (holds) return;
  std::fprintf(stderr, "A contract of CUDA is broken: %.*s\n", static_cast<int>(contract.size()),
               contract.data());
  std::abort();
}

void expect_context() { expect(pushed > 0, "a context must be current"); }

void expect_no_capture() {
  expect_context();
  expect(capturing == 0, "a thread that captures must not allocate, free or wait");
}

void expect_on_device(const void* start, int64_t bytes, int64_t alignment) {
  expect(reinterpret_cast<intptr_t>(start) % alignment == 0, "a pointer must be aligned");
  expect_within(device_memory, start, bytes);
}

bool enqueue(CUstream stream, std::function<void()> work) {
  expect_context();
  expect(stream != nullptr, "the default stream would wait for all others");
  if (!stream->capture) {
    stream->pending.push_back(std::move(work));
    return true;
  }
  stream->capture->push_back(std::move(work));
  return !tercel_mock_controls.spoils_captures;
}

extern "C" {

CUresult cuInit(unsigned flags) {
  expect(flags == 0, "cuInit takes no flags");
  return static_cast<CUresult>(tercel_mock_controls.init_status);
}
CUresult cuDriverGetVersion(int* version) {
  return give(version, tercel_mock_controls.driver_version);
}
CUresult cuGetErrorName(CUresult, const char** name) { return give(name, "CUDA_ERROR_MOCK"); }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "the mock refuses"); }

CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice) { return give(bytes, memory_bytes); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "Mock of an H100");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice) {
  const std::map<int, int> values{{CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
                                  {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
                                  {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                                  {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0}};
  return give(value, values.at(name));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, &primary_context);
}
CUresult cuCtxPushCurrent_v2(CUcontext context) {
  expect(context == &primary_context, "only a context can be pushed");
  ++pushed;
  ++tercel_mock_controls.pushed_contexts;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  expect_context();
  --pushed;
  --tercel_mock_controls.pushed_contexts;
  return give(context, &primary_context);
}

CUresult cuMemAlloc_v2(void** start, size_t bytes) {
  const CUresult status = allocate(device_memory, start, bytes);
  tercel_mock_controls.live_allocations += status == CUDA_SUCCESS ? 1 : 0;
  return status;
}
CUresult cuMemFree_v2(CUdeviceptr start) {
  --tercel_mock_controls.live_allocations;
  return release(device_memory, pointer(start));
}
CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned) {
  return allocate(pinned_memory, start, bytes);
}
CUresult cuMemFreeHost(void* start) { return release(pinned_memory, start); }

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return copy(pointer(to), device_memory, from, pinned_memory, bytes, stream);
}
CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(to, pinned_memory, pointer(from), device_memory, bytes, stream);
}
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  expect(to + bytes <= from || from + bytes <= to, "a copy must not overlap its source");
  return copy(pointer(to), device_memory, pointer(from), device_memory, bytes, stream);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  expect_no_capture();
  expect(flags == CU_STREAM_NON_BLOCKING, "any use of the default stream would spoil its captures");
  return give(stream, new CUstream_st);
}
CUresult cuStreamDestroy_v2(CUstream stream) { return destroy(stream); }
CUresult cuStreamSynchronize(CUstream stream) {
  return run_until(stream, stream->done + stream->pending.size());
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  expect_context();
  return give(event, new CUevent_st);
}
CUresult cuEventDestroy_v2(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  expect_no_capture();
  return give(event, CUevent_st{stream, stream->done + stream->pending.size()});
}
CUresult cuEventSynchronize(CUevent event) {
  return event->stream != nullptr ? run_until(event->stream, event->position) : CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  expect_no_capture();
  expect(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, "other threads must be free to allocate");
  stream->capture.emplace();
  ++capturing;
  ++tercel_mock_controls.captures;
  return CUDA_SUCCESS;
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  expect(stream->capture && capturing-- == 1, "the thread that began a capture must end it");
  Work work = *std::exchange(stream->capture, std::nullopt);
  if (tercel_mock_controls.spoils_captures) return capture_invalidated;
  return give(graph, new CUgraph_st{std::move(work)});
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, uint64_t) {
  expect_no_capture();
  ++tercel_mock_controls.live_graphs;
  return give(executable, new CUgraphExec_st{*graph});
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  --tercel_mock_controls.live_graphs;
  return destroy(executable);
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ++tercel_mock_controls.graph_launches;
  for (const auto& work : *executable) enqueue(stream, work);
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace tercel::mock
// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr, misc-use-internal-linkage)
