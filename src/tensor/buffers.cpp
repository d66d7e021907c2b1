#include "tensor/buffers.h"

#include <bit>

#include "backends/gpu/device.h"
#include "core/memory.h"
#include "core/memory_budget.h"
#include "core/recycler.h"
#include "core/shapes.h"
#include "tensor/thread_state.h"

namespace tercel {
namespace {

constexpr int64_t most_idle_bytes = int64_t{256} << 20;
// A smaller buffer on pages of its own could be given a whole huge page.
constexpr int64_t least_mapped_bytes = int64_t{2} << 20;

struct Buffer {
  Memory memory;
  int64_t bytes;
  Buffer* next = nullptr;
};

// Sizes come in four steps to each doubling, so a buffer wastes at most a fifth of itself.
int64_t rounded_size(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor<uint64_t>(bytes) / 4);
  return round_up(std::max<int64_t>(bytes, 1), std::max(step, cache_line_bytes));
}

/// A thread's idle buffers. It has no destructor, since tensors may go later than their thread.
struct Shelves {
  std::array<Buffer*, 4 * 32> by_size{};
  int64_t bytes = 0;
  bool closed = false;

  Buffer*& shelf(int64_t size) {
    const int width = static_cast<int>(std::bit_width<uint64_t>(size));
    return by_size[4 * width + (size >> (width - 3)) % 4];
  }

  void clear() {
    for (Buffer*& first : by_size) {
      while (first != nullptr) delete std::exchange(first, first->next);
    }
    bytes = 0;
  }
};

thread_local constinit Shelves shelves;

struct Closer {  // NOLINT(*-special-member-functions): there is one a thread, never copied
  ~Closer() {
    shelves.clear();
    shelves.closed = true;
  }
};

void give_back(Buffer* buffer) {
  if (shelves.closed) {
    delete buffer;
    return;
  }
  thread_local const Closer closer;
  // Starting over makes room for the sizes that are in use now.
  if (shelves.bytes + buffer->bytes > most_idle_bytes) shelves.clear();
  shelves.bytes += buffer->bytes;
  buffer->next = std::exchange(shelves.shelf(buffer->bytes), buffer);
}

Memory new_memory(int64_t bytes) {
  ++this_thread.stats.buffers_allocated;
  Memory memory = bytes < least_mapped_bytes ? allocate(bytes) : allocate_pages(bytes);
  prefer_huge_pages(memory, bytes);
  return memory;
}

Buffer* take(int64_t bytes) {
  if (Buffer*& first = shelves.shelf(bytes); first != nullptr) {
    shelves.bytes -= bytes;
    return std::exchange(first, first->next);
  }
  return new Buffer{new_memory(bytes), bytes};
}

}  // namespace

Array allocate_elements(DType dtype, const Shape& shape) {
  const int64_t bytes = element_count(shape) * size_of(dtype);
  // An idle buffer would stay on the bill of a budget, and outlive its client.
  if (MemoryBudget::current() != nullptr) {
    const Memory memory = new_memory(bytes);
    return Array::borrow(dtype, shape, memory.get(), memory);
  }
  if (!this_thread.modes.cached || bytes > most_idle_bytes) {
    ++this_thread.stats.buffers_allocated;
    return Array::uninitialized(dtype, shape);
  }
  Buffer* buffer = take(rounded_size(bytes));
  return Array::borrow(dtype, shape, buffer->memory.get(),
                       std::shared_ptr<Buffer>(buffer, give_back, Recycler<Buffer, 4096>()));
}

Array allocate_elements(gpu::Device* device, DType dtype, const Shape& shape) {
  if (device == nullptr) return allocate_elements(dtype, shape);
  return device->make_array(dtype, shape, this_thread.modes.cached);
}

}  // namespace tercel
