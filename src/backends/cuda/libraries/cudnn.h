#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "backends/cuda/libraries/descriptors.h"
#include "backends/cuda/stream.h"
#include "passes/layout.h"

namespace tercel::cuda {

/// Over 2 or 3 spatial axes, summed in f32. The channels of `x` and `w` tell the number of groups.
struct Convolution {
  DType dtype = DType::f32;  ///< Of all three, each of which starts on a multiple of 16 bytes.
  Layout x;
  Layout w;
  Layout y;
  Window window;
  bool allows_tensor_cores = false;
};

struct Engine {
  explicit Engine(const CudnnApi& api) : descriptors(api) {}

  Descriptors descriptors;
  cudnnBackendDescriptor_t plan = nullptr;
  int64_t workspace_bytes = 0;
  std::mutex mutex;  ///< Not all of cuDNN's plans bear two threads.
};

/// What names the device to each of three descriptors: a handle or, where there is no device to
/// make one on, a description.
struct Planner {
  std::vector<Descriptors::Attribute> graph;
  std::vector<Descriptors::Attribute> heuristic;
  std::vector<Descriptors::Attribute> plan;
};

/// The library's first choice among those that are exact enough and give the same bits each time,
/// or null. Nothing is timed.
std::shared_ptr<Engine> find_engine(const CudnnApi& api, const Planner& planner,
                                    const Convolution& convolution);

/// Thread-safe.
class Cudnn {
 public:
  /// Throws `no_device` if it cannot start.
  Cudnn(const Context& context, int major);

  /// As `find_engine`, but once for each convolution.
  std::shared_ptr<Engine> choose(const Convolution& convolution);

  /// The pointers are to x, w and y.
  void enqueue(Engine& engine, const std::array<void*, 3>& pointers, void* workspace,
               Stream& stream) const;

 private:
  std::shared_ptr<cudnnContext> make_handle() const;

  Context context_;
  CudnnApi api_;
  std::mutex mutex_;
  std::shared_ptr<cudnnContext> planning_handle_;
  /// They outlive Tercel's plans, which may go while the process ends and cuDNN has shut down.
  std::unordered_map<Fingerprint, std::shared_ptr<Engine>> engines_;
  size_t next_sweep_ = 0;
};

}  // namespace tercel::cuda
