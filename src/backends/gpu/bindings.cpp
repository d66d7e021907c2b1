#include "backends/gpu/bindings.h"

#include "core/shapes.h"

namespace tercel::gpu {

Bindings::Bindings(Device& device, std::span<const Array> inputs,
                   const std::vector<bool>& reads_input, std::span<const Array> outputs,
                   int64_t used_bytes)
    : device_(device),
      outputs_(outputs),
      addresses_(inputs.size() + outputs.size()),
      lane_bytes_(used_bytes) {
  for (size_t i = 0; i < outputs.size(); ++i) bind(i, outputs[i], true);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (reads_input[i]) bind(outputs.size() + i, inputs[i], false);
  }
}

void Bindings::bind(size_t position, const Array& array, bool writes) {
  if (array.size() == 0) return;
  if (const Address* own = device_.address_of(array)) {
    addresses_[position] = *own;
    return;
  }
  // One on another device passes through the host.
  const Array host = writes && array.device_memory() != nullptr
                         ? Array::uninitialized(array.dtype(), array.shape())
                         : array.on_host();
  const Address* shared =
      device_.traits().shares_host_memory ? wrap(host.bytes(), writes) : nullptr;
  hosted_.push_back({position, host, shared == nullptr});
  if (shared != nullptr) {
    addresses_[position] = *shared;
    return;
  }
  constexpr int64_t alignment = 256;  // that of a buffer of its own
  addresses_[position].offset = round_up(lane_bytes_, alignment);
  lane_bytes_ = addresses_[position].offset + host.byte_size();
}

// OpenCL leaves it undefined what two buffers over the same bytes hold.
const Address* Bindings::wrap(std::span<std::byte> bytes, bool writes) {
  const std::byte* end = bytes.data() + bytes.size();
  if (auto before = wrapped_.lower_bound(end); before != wrapped_.begin()) {
    const auto& [start, other] = *--before;
    if (start == bytes.data() && other.end >= end) return other.buffer.get();
    if (other.end > bytes.data()) return nullptr;
  }
  return (wrapped_[bytes.data()] = {end, device_.driver().wrap(bytes, writes)}).buffer.get();
}

void Bindings::upload(Queue& queue, Address lane) {
  for (const auto& [position, array, is_copied] : hosted_) {
    if (!is_copied) continue;
    addresses_[position] = lane + addresses_[position].offset;
    if (position >= outputs_.size()) queue.write(addresses_[position], array.bytes());
  }
}

void Bindings::download(Queue& queue) {
  for (const auto& [position, array, is_copied] : hosted_) {
    if (position < outputs_.size()) queue.read(addresses_[position], array.bytes());
  }
  queue.finish();
  for (const auto& [position, array, is_copied] : hosted_) {
    if (position < outputs_.size() && outputs_[position].device_memory() != nullptr) {
      outputs_[position].assign(array);
    }
  }
}

}  // namespace tercel::gpu
