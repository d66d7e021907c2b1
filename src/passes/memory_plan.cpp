#include "passes/memory_plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "core/memory.h"
#include "core/shapes.h"

namespace tercel {
namespace {

/// A best-fit allocator over offsets.
class Arena {
 public:
  int64_t size() const { return size_; }

  int64_t take(int64_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [room, offset] = *fit;
      remove_gap(by_offset_.find(offset));
      if (room > bytes) add_gap(offset + bytes, room - bytes);
      return offset;
    }
    const int64_t offset = extend_backward(size_);
    size_ = offset + bytes;
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    int64_t end = offset + bytes;
    if (const auto next = by_offset_.find(end); next != by_offset_.end()) {
      end += next->second;
      remove_gap(next);
    }
    const int64_t start = extend_backward(offset);
    add_gap(start, end - start);
  }

 private:
  using Gaps = std::map<int64_t, int64_t>;

  /// Removes the gap that ends at `offset`, if there is one, and returns where it started.
  int64_t extend_backward(int64_t offset) {
    const auto after = by_offset_.lower_bound(offset);
    if (after == by_offset_.begin()) return offset;
    const auto [start, bytes] = *std::prev(after);
    if (start + bytes != offset) return offset;
    remove_gap(std::prev(after));
    return start;
  }

  void add_gap(int64_t offset, int64_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  void remove_gap(Gaps::iterator gap) {
    by_size_.erase({gap->second, gap->first});
    by_offset_.erase(gap);
  }

  Gaps by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t size_ = 0;
};

}  // namespace

int64_t plan_memory(std::span<BufferReport> buffers) {
  std::vector<BufferReport*> births;
  for (BufferReport& buffer : buffers) births.push_back(&buffer);
  std::vector<BufferReport*> deaths = births;
  std::ranges::stable_sort(births, {}, &BufferReport::first_kernel);
  std::ranges::stable_sort(deaths, {}, &BufferReport::last_kernel);

  const auto padded = [](const BufferReport* buffer) {
    return round_up(std::max<int64_t>(buffer->bytes, 1), cache_line_bytes);
  };
  Arena arena;
  auto dying = deaths.begin();
  for (BufferReport* buffer : births) {
    for (; (*dying)->last_kernel < buffer->first_kernel; ++dying) {
      arena.give_back((*dying)->offset, padded(*dying));
    }
    buffer->offset = arena.take(padded(buffer));
  }
  return arena.size();
}

int64_t place_apart(std::span<BufferReport> buffers) {
  int64_t end = 0;
  for (BufferReport& buffer : buffers) {
    buffer.offset = end;
    end += round_up(buffer.bytes, cache_line_bytes);
  }
  return end;
}

}  // namespace tercel
