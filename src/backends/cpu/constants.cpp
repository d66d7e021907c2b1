#include "backends/cpu/constants.h"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/split.h"
#include "backends/registry.h"
#include "backends/sharing/store.h"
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

// Calls `make(item, threads)` for each. Threads that each take whole constants fault in different
// pages, so only a constant that would hold up the rest is split among them.
template <class Make>
void make_each(std::span<const Missing> missing, int64_t bytes, int threads, const Make& make) {
  constexpr int64_t least_bytes_for_threads = 256 << 10;
  if (bytes < least_bytes_for_threads) threads = 1;
  const auto is_large = [&](const Missing& item) {
    return item.recipe->bytes > bytes / (4 * int64_t{threads});
  };
  for (const Missing& item : missing) {
    if (is_large(item)) make(item, threads);
  }
  parallel_for(threads, std::ssize(missing), [&](int64_t i, int) {
    if (!is_large(missing[i])) make(missing[i], 1);
  });
}

void fill(std::byte* block, int64_t bytes, std::span<const Missing> missing, int threads) {
  make_each(missing, bytes, threads, [&](const Missing& item, int its_threads) {
    if (!item.recipe->is_streamed) {
      parallel_for(its_threads, its_threads, [&](int64_t part, int) {
        const Range range = part_of(item.recipe->bytes, its_threads, part);
        populate(block + item.offset + range.first, range.size());
      });
    }
    item.recipe->make(block + item.offset, its_threads);
  });
}

// Each is given up as soon as it is shared, so the process never holds a copy of them all.
void make_shared_constants(const sharing::Store& store, std::span<const ConstantRecipe> recipes,
                           int threads, MadeConstants& made) {
  std::vector<Missing> missing;
  for (size_t index = 0; index < recipes.size(); ++index) {
    if (made.memories[index] || !recipes[index].make ||
        !sharing::Store::takes(recipes[index].bytes))
      continue;
    missing.push_back({&recipes[index], 0});
    made.new_bytes += recipes[index].bytes;
  }
  make_each(missing, made.new_bytes, threads, [&](const Missing& item, int its_threads) {
    const ConstantRecipe& recipe = *item.recipe;
    const Memory own = allocate_pages(recipe.bytes);
    const std::span bytes(own.get(), recipe.bytes);
    populate(own.get(), recipe.bytes);
    std::ranges::fill(bytes, std::byte{0});  // so that any padding is equal too
    recipe.make(own.get(), its_threads);
    const Memory shared = store.share(bytes);
    registry().add(recipe.identity,
                   made.memories[&recipe - recipes.data()] = shared ? shared : own);
  });
}

void make_summaries(std::span<const ConstantRecipe> recipes, int threads, MadeConstants& made) {
  std::vector<size_t> missing;
  for (size_t index = 0; index < recipes.size(); ++index) {
    if (!made.memories[index]) missing.push_back(index);
  }
  if (missing.empty()) return;
  std::unordered_map<Fingerprint, const std::byte*> sources;
  for (size_t index = 0; index < recipes.size(); ++index)
    sources[recipes[index].identity] = made.memories[index].get();
  for (const size_t index : missing) {
    made.memories[index] = allocate(recipes[index].bytes);
    made.new_bytes += recipes[index].bytes;
  }
  parallel_for(threads, std::ssize(missing), [&](int64_t i, int) {
    const ConstantRecipe& recipe = recipes[missing[i]];
    const Memory& summary = made.memories[missing[i]];
    recipe.summarize(sources.at(recipe.source), summary.get());
    registry().add(recipe.identity, summary);
  });
}

}  // namespace

// Huge pages make streamed weights a tenth faster and others hardly at all, while in a virtual
// machine a fresh one can take three times as long to fault in as small ones do. So the others
// start on small pages, and the system merges those later.
MadeConstants make_constants(std::span<const ConstantRecipe> recipes, int threads) {
  MadeConstants made;
  for (const ConstantRecipe& recipe : recipes)
    made.memories.push_back(registry().find(recipe.identity));
  if (const sharing::Store* store = sharing::Store::current())
    make_shared_constants(*store, recipes, threads, made);
  for (const bool streamed : {true, false}) {
    std::vector<Missing> missing;
    int64_t bytes = 0;
    for (size_t index = 0; index < recipes.size(); ++index) {
      if (made.memories[index] || !recipes[index].make || recipes[index].is_streamed != streamed)
        continue;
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
  make_summaries(recipes, threads, made);
  return made;
}

}  // namespace tercel::cpu
