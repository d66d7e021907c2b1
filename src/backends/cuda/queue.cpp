#include "backends/cuda/queue.h"

#include <bit>
#include <utility>

namespace tercel::cuda {

using gpu::Address;

void CudaQueue::write(Address to, std::span<const std::byte> from) {
  const Current current(context_);
  stream_->write(pointer_to(to), from);
}

void CudaQueue::read(Address from, std::span<std::byte> to) {
  const Current current(context_);
  stream_->read(pointer_to(from), to);
}

void CudaQueue::copy(Address from, Address to, int64_t bytes) {
  const Current current(context_);
  api().copy(pointer_to(to), pointer_to(from), bytes, stream_->handle());
  ++launches_;
}

void CudaQueue::launch(const gpu::Kernel& kernel, gpu::Grid grid, std::span<const Address> buffers,
                       std::span<const gpu::Scalar> scalars) {
  // The driver knows each parameter's size, and copies that many bytes before it returns.
  static_assert(std::endian::native == std::endian::little);
  arguments_.clear();
  for (const Address& address : buffers) arguments_.push_back(pointer_to(address));
  for (const gpu::Scalar& scalar : scalars) arguments_.push_back(scalar.bits);
  argument_addresses_.clear();
  for (uint64_t& argument : arguments_) argument_addresses_.push_back(&argument);

  const Current current(context_);
  api().launch(static_cast<const CudaKernel&>(kernel).function, grid.groups, 1, 1, grid.items, 1, 1,
               0, stream_->handle(), argument_addresses_.data(), nullptr);
  ++launches_;
}

void CudaQueue::finish() {
  const Current current(context_);
  stream_->finish();
}

// A library takes longer to launch its kernel than a graph does.
Stream& CudaQueue::lend_stream() {
  launches_ += 2;
  return *stream_;
}

void CudaQueue::replay(const Fingerprint& key, const std::function<void()>& enqueue) {
  const Current current(context_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) {
    const int64_t before = launches_;
    enqueue();
    recordings_.push_front({key, launches_ - before > 1});
    by_key_.emplace(key, recordings_.begin());
    if (recordings_.size() > most_recordings) {
      by_key_.erase(recordings_.back().key);
      recordings_.pop_back();  // the driver keeps a graph that is still running
    }
    return;
  }
  Recording& recording = *found->second;
  recordings_.splice(recordings_.begin(), recordings_, found->second);
  if (std::exchange(recording.is_wanted, false)) recording.graph = capture(enqueue);
  if (recording.graph) {
    api().launch_graph(recording.graph.get(), stream_->handle());
  } else {
    enqueue();
  }
}

// Other threads may go on allocating. One that waits for the whole device spoils the capture, so an
// error here says nothing about the commands; if they are at fault, it comes again when they run.
std::shared_ptr<CUgraphExec_st> CudaQueue::capture(const std::function<void()>& enqueue) {
  const auto end = [stream = stream_->handle()] {
    CUgraph graph = nullptr;
    return own(api().end_capture.succeeds(stream, &graph) ? graph : nullptr, api().destroy_graph);
  };
  if (!api().begin_capture.succeeds(stream_->handle(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)) {
    return nullptr;
  }
  try {
    enqueue();
  } catch (const std::exception&) {
    end();
    return nullptr;
  }
  const auto graph = end();
  CUgraphExec executable = nullptr;
  if (!graph || !api().instantiate.succeeds(&executable, graph.get(), 0)) return nullptr;
  return context_.own(executable, api().destroy_executable);
}

}  // namespace tercel::cuda
