#pragma once

// Layers in f32 as calls of a library. A lowering that returns false has added nothing.

#include "backends/cuda/queue.h"
#include "backends/gpu/step.h"

namespace tercel::cuda {

class CublasLt;
class Cudnn;

bool suits_cublaslt(const gpu::PlanBuilder& builder, const Tensor& layer);
bool lower_matmul(const CublasLt& library, gpu::PlanBuilder& builder, const Group& group);

bool suits_cudnn(const Tensor& conv);
bool lower_conv(Cudnn& library, gpu::PlanBuilder& builder, const Group& group);

// What those share.

/// That of every buffer, and all that the libraries' fastest kernels ask of an operand.
inline constexpr int64_t full_alignment = 16;

/// The type in which that precision lets operands be stored.
DType storage_type(gpu::Precision precision);

/// The elements in that type, dense in that order, and fully aligned. Weights are converted once.
View packed(gpu::PlanBuilder& builder, const View& view, DType dtype, const Axes& order);

/// A library's scratch memory, in the arena.
class Workspace {
 public:
  Workspace(gpu::Step& step, int64_t bytes);

  /// Null if it has no bytes.
  void* in(const gpu::Frame& frame) const;

 private:
  int64_t bytes_;
  Place place_;
};

void* pointer_at(const gpu::Frame& frame, const Place& place);

inline Stream& stream_of(gpu::Frame& frame) {
  return static_cast<CudaQueue&>(frame.queue).lend_stream();
}

}  // namespace tercel::cuda
