#pragma once

#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "backends/cuda/stream.h"

namespace tercel::cuda {

struct CudaKernel final : gpu::Kernel {
  std::shared_ptr<CUmod_st> module;
  CUfunction function = nullptr;
};

/// Commands that come a second time are captured, and from then on launched as one CUDA graph. By
/// then the libraries have loaded and allocated all that they need, which a capture forbids.
class CudaQueue final : public gpu::Queue {
 public:
  /// How many of the latest keys it remembers.
  static constexpr size_t most_recordings = 256;

  CudaQueue(const Context& context, std::shared_ptr<Stream> stream)
      : context_(context), stream_(std::move(stream)) {}

  void write(gpu::Address to, std::span<const std::byte> from) override;
  void read(gpu::Address from, std::span<std::byte> to) override;
  void copy(gpu::Address from, gpu::Address to, int64_t bytes) override;
  void launch(const gpu::Kernel& kernel, gpu::Grid grid, std::span<const gpu::Address> buffers,
              std::span<const gpu::Scalar> scalars) override;
  void finish() override;
  void replay(const Fingerprint& key, const std::function<void()>& enqueue) override;

  /// For a library to enqueue on, once.
  Stream& lend_stream();

 private:
  struct Recording {
    Fingerprint key;
    bool is_wanted = false;
    std::shared_ptr<CUgraphExec_st> graph;
  };

  /// Null if that fails. Either way nothing has run.
  std::shared_ptr<CUgraphExec_st> capture(const std::function<void()>& enqueue);

  Context context_;
  std::shared_ptr<Stream> stream_;
  std::vector<uint64_t> arguments_;
  std::vector<void*> argument_addresses_;
  int64_t launches_ = 0;
  std::list<Recording> recordings_;  // the latest first
  std::unordered_map<Fingerprint, std::list<Recording>::iterator> by_key_;
};

}  // namespace tercel::cuda
