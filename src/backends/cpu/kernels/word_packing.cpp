#include "backends/cpu/kernels/word_packing.h"

#include "backends/cpu/split.h"
#include "passes/match.h"

namespace tercel::cpu {
namespace {

/// Turns plain panels into panels of words.
struct Interleaving {
  WordPanels panels;
  int64_t matrices;
  DType dtype;
  const WordFormat* format;

  void run(const std::byte* plain, std::byte* words, int threads) const {
    const Split split(threads, matrices * panels.count, panels.depth * panels.full_width / 4);
    split.run([&](Range part, int) {
      for (int64_t i = part.first; i < part.last; ++i) {
        const int64_t panel = i % panels.count;
        const int64_t offset = i / panels.count * panels.size() + panels.offset(panel);
        std::byte* matrix = words + i / panels.count * panels.matrix_bytes();
        format->interleave(plain + offset * size_of(dtype), panels.depth, panels.width(panel),
                           dtype == DType::u8, panels.bytes(matrix, panel).data(),
                           panels.column_sums(matrix, panel));
      }
    });
  }
};

}  // namespace

bool has_centered_weights(const Tensor& layer) {
  return is_uniformly(input_of(layer, 3), input_of(layer, 1).dtype() == DType::u8 ? 128 : 0);
}

View pack_words(PlanBuilder& builder, const View& matrices, int batch_rank,
                const WordFormat& format) {
  const Packing packing(matrices, batch_rank, builder.routines());
  const Interleaving interleaving{
      WordPanels(packing.panels().depth, packing.panels().columns, format, builder.routines()),
      packing.count(), matrices.dtype, &format};
  const Layout layout = Layout::row_major({packing.count() * interleaving.panels.matrix_bytes()});

  if (const Tensor& constant = builder.constant_behind(matrices)) {
    const ConstantRecipe plain = packing.recipe(constant);
    return builder.derived(
        DType::u8, layout,
        {fingerprint_of(plain.identity, format.depth, format.column_bytes), layout.shape[0],
         [plain, interleaving](std::byte* destination, int threads) {
           const Memory panels = allocate(plain.bytes);
           plain.make(panels.get(), threads);
           interleaving.run(panels.get(), destination, threads);
         }});
  }
  const View plain = pack(builder, matrices, batch_rank);
  const View result = builder.temporary(DType::u8, layout);
  Step step(builder);
  step.emit("interleave", 0,
            [interleaving, from = step.read(plain), to = step.write(result),
             threads = builder.threads()](const Frame& frame) {
              interleaving.run(frame.at<std::byte>(from), frame.at<std::byte>(to), threads);
            });
  return result;
}

}  // namespace tercel::cpu
