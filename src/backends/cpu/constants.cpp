#include "backends/cpu/constants.h"

#include <mutex>
#include <unordered_map>

#include "core/shapes.h"
#include "core/thread_pool.h"

namespace tercel::cpu {
namespace {

/// The constants that some plan in the process holds.
class Registry {
 public:
  Memory find(const Fingerprint& identity) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(identity);
    return found == entries_.end() ? nullptr : found->second.lock();
  }

  void add(const Fingerprint& identity, const Memory& memory) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() >= next_sweep_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * entries_.size() + 64;
    }
    entries_[identity] = memory;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Fingerprint, std::weak_ptr<std::byte>> entries_;
  size_t next_sweep_ = 0;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

MadeConstants make_constants(std::span<const ConstantRecipe> recipes, int threads) {
  struct Missing {
    size_t recipe;
    int64_t offset;
  };
  MadeConstants made;
  std::vector<Missing> missing;
  for (size_t index = 0; index < recipes.size(); ++index) {
    if (made.memories.emplace_back(registry().find(recipes[index].identity))) continue;
    missing.push_back({index, made.new_bytes});
    made.new_bytes += round_up(recipes[index].bytes, cache_line_bytes);
  }
  if (missing.empty()) return made;

  // Threads that each take whole constants fault in different pages, so only a constant that would
  // hold up the rest is split among them.
  constexpr int64_t least_bytes_for_threads = 256 << 10;
  if (made.new_bytes < least_bytes_for_threads) threads = 1;
  const Memory block = allocate_pages(made.new_bytes);
  const auto make = [&](const Missing& item, bool large, int its_threads) {
    const ConstantRecipe& recipe = recipes[item.recipe];
    if ((recipe.bytes > made.new_bytes / (4 * int64_t{threads})) != large) return;
    recipe.make(block.get() + item.offset, its_threads);
  };
  for (const Missing& item : missing) make(item, true, threads);
  parallel_for(threads, std::ssize(missing), [&](int64_t i, int) { make(missing[i], false, 1); });

  for (const Missing& item : missing) {
    made.memories[item.recipe] = Memory(block, block.get() + item.offset);
    registry().add(recipes[item.recipe].identity, made.memories[item.recipe]);
  }
  return made;
}

}  // namespace tercel::cpu
