#include "backends/cuda/stream.h"

#include <algorithm>

namespace tercel::cuda {
namespace {

// Some 100 microseconds of a bus, beside which the few that a transfer takes to start are little.
constexpr size_t half_bytes = size_t{2} << 20;

}  // namespace

Stream::Stream(const Context& context) {
  CUstream stream = nullptr;
  api().create_stream(&stream, CU_STREAM_NON_BLOCKING);
  handle_ = context.own(stream, api().destroy_stream);
  for (Half* half : {&present_, &previous_}) {
    void* memory = nullptr;
    api().allocate_pinned(&memory, half_bytes, 0);
    half->memory = context.own(memory, api().free_pinned);
    CUevent event = nullptr;
    api().create_event(&event, CU_EVENT_DISABLE_TIMING);
    half->last_use = context.own(event, api().destroy_event);
  }
}

void Stream::Half::deliver() {
  for (const auto& [staged, destination] : arrivals) std::ranges::copy(staged, destination);
  arrivals.clear();
  used = 0;
}

// An event that has never been recorded counts as complete.
void Stream::swap_halves() {
  api().record_event(present_.last_use.get(), handle());
  api().await_event(previous_.last_use.get());
  previous_.deliver();
  std::swap(present_, previous_);
}

std::span<std::byte> Stream::take(size_t bytes) {
  constexpr size_t alignment = 256;
  if (present_.used == half_bytes) swap_halves();
  const std::span taken(static_cast<std::byte*>(present_.memory.get()) + present_.used,
                        std::min(bytes, half_bytes - present_.used));
  present_.used += (taken.size() + alignment - 1) / alignment * alignment;
  return taken;
}

void Stream::write(CUdeviceptr to, std::span<const std::byte> from) {
  // What it writes may be what an earlier read has yet to bring.
  if (!present_.arrivals.empty() || !previous_.arrivals.empty()) finish();
  for (size_t done = 0; done < from.size();) {
    const std::span staged = take(from.size() - done);
    std::ranges::copy(from.subspan(done, staged.size()), staged.begin());
    api().upload(to + done, staged.data(), staged.size(), handle());
    done += staged.size();
  }
}

void Stream::read(CUdeviceptr from, std::span<std::byte> to) {
  try {
    for (size_t done = 0; done < to.size();) {
      const std::span staged = take(to.size() - done);
      api().download(staged.data(), from + done, staged.size(), handle());
      present_.arrivals.push_back({staged, &to[done]});
      done += staged.size();
    }
  } catch (...) {
    forget_arrivals();
    throw;
  }
}

void Stream::finish() {
  try {
    api().await_stream(handle());
  } catch (...) {
    forget_arrivals();
    throw;
  }
  previous_.deliver();
  present_.deliver();
}

// After an error, the memory that they were meant for is about to go.
void Stream::forget_arrivals() {
  present_.arrivals.clear();
  previous_.arrivals.clear();
}

}  // namespace tercel::cuda
