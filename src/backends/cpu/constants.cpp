#include "backends/cpu/constants.h"

#include "backends/cpu/split.h"
#include "backends/registry.h"
#include "core/shapes.h"

namespace tercel::cpu {
namespace {

Registry<std::byte>& registry() {
  static Registry<std::byte> instance;
  return instance;
}

struct Missing {
  const ConstantRecipe* recipe;
  int64_t offset;
};

// Threads that each take whole constants fault in different pages, so only a constant that would
// hold up the rest is split among them.
void fill(std::byte* block, int64_t bytes, std::span<const Missing> missing, int threads) {
  constexpr int64_t least_bytes_for_threads = 256 << 10;
  if (bytes < least_bytes_for_threads) threads = 1;
  const auto make = [&](const Missing& item, bool large, int its_threads) {
    const int64_t size = item.recipe->bytes;
    if ((size > bytes / (4 * int64_t{threads})) != large) return;
    if (!item.recipe->is_streamed) {
      parallel_for(its_threads, its_threads, [&](int64_t part, int) {
        const Range range = part_of(size, its_threads, part);
        populate(block + item.offset + range.first, range.size());
      });
    }
    item.recipe->make(block + item.offset, its_threads);
  };
  for (const Missing& item : missing) make(item, true, threads);
  parallel_for(threads, std::ssize(missing), [&](int64_t i, int) { make(missing[i], false, 1); });
}

}  // namespace

// Huge pages make streamed weights a tenth faster and others hardly at all, while in a virtual
// machine a fresh one can take three times as long to fault in as small ones do. So the others
// start on small pages, and the system merges those later.
MadeConstants make_constants(std::span<const ConstantRecipe> recipes, int threads) {
  MadeConstants made;
  for (const ConstantRecipe& recipe : recipes)
    made.memories.push_back(registry().find(recipe.identity));
  for (const bool streamed : {true, false}) {
    std::vector<Missing> missing;
    int64_t bytes = 0;
    for (size_t index = 0; index < recipes.size(); ++index) {
      if (made.memories[index] || recipes[index].is_streamed != streamed) continue;
      missing.push_back({&recipes[index], bytes});
      bytes += round_up(recipes[index].bytes, cache_line_bytes);
    }
    if (missing.empty()) continue;

    const Memory block = allocate_pages(bytes);
    if (streamed) prefer_huge_pages(block, bytes);
    fill(block.get(), bytes, missing, threads);
    if (!streamed) prefer_huge_pages(block, bytes);
    for (const auto& [recipe, offset] : missing) {
      Memory& memory = made.memories[recipe - recipes.data()] = Memory(block, block.get() + offset);
      registry().add(recipe->identity, memory);
    }
    made.new_bytes += bytes;
  }
  return made;
}

}  // namespace tercel::cpu
