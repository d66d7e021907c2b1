#include "backends/cpu/folding.h"

#include "backends/cpu/kernels/strided_copy.h"
#include "backends/cpu/lower.h"
#include "backends/cpu/split.h"
#include "backends/sharing/store.h"

namespace tercel::cpu {
namespace {

void read_weight(const Weight& weight, std::byte* destination, int threads) {
  constexpr int64_t piece = 2 << 20;
  const int64_t bytes = weight.byte_size();
  parallel_for(threads, ceil_div(bytes, piece), [&](int64_t task, int) {
    const int64_t first = task * piece;
    weight.read(first, {destination + first, destination + std::min(first + piece, bytes)});
  });
}

void compute(const Tensor& constant, std::byte* destination, const Target& target) {
  if (const auto* leaf = as<kind::Constant>(constant)) {
    read_weight(*leaf->weight, destination, target.threads);
    return;
  }
  const Array result = Array::borrow(constant.dtype(), constant.shape(), destination);
  const sharing::Unshared unshared;
  const CpuPlan plan(lower(Graph({constant}), Folding::leaves, target),
                     std::make_shared<ArenaPool>());
  plan.run({}, {&result, 1}, {});
}

}  // namespace

Array value_of(const Tensor& constant, const Routines& routines, int threads) {
  const auto* leaf = as<kind::Constant>(constant);
  if (leaf != nullptr && leaf->weight->resident() != nullptr) return *leaf->weight->resident();
  const Memory memory = allocate(byte_size(constant));
  compute(constant, memory.get(), {&routines, threads});
  return Array::borrow(constant.dtype(), constant.shape(), memory.get(), memory);
}

ConstantRecipe evaluated(const Tensor& constant, const Routines& routines) {
  return {identity_of(constant), byte_size(constant),
          [constant, &routines](std::byte* destination, int threads) {
            compute(constant, destination, {&routines, threads});
          }};
}

ConstantRecipe rearranged(const Tensor& constant, const Layout& from, const Layout& to,
                          const Routines& routines) {
  const int64_t element_bytes = size_of(constant.dtype());
  return {fingerprint_of(identity_of(constant), from.fields(), to.fields()),
          element_count(to.shape) * element_bytes,
          [=, &routines](std::byte* destination, int threads) {
            const Array value = value_of(constant, routines, threads);
            StridedCopy(from, to, element_bytes, routines)
                .run(value.data() + from.offset * element_bytes, destination, threads);
          }};
}

}  // namespace tercel::cpu
