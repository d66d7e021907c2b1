// Weights in panels, so that a kernel reads a few columns from top to bottom as one stream.

#include <algorithm>

#include "backends/cpu/folding.h"
#include "backends/cpu/kernels/strided_copy.h"
#include "backends/gpu/kernels/layers/operands.h"
#include "backends/gpu/kernels/layers/vectors.h"

namespace tercel::gpu {
namespace {

struct Packing {
  Layout batches;
  Layout depth;
  Layout columns;
  int64_t width;

  int64_t panel_size() const { return element_count(depth.shape) * width; }
  int64_t panels() const { return ceil_div(columns.shape[0], width); }
  int64_t size() const { return element_count(batches.shape) * panels() * panel_size(); }
};

void pack_on_host(const Packing& packing, const Array& value, int64_t element_bytes,
                  std::byte* packed, const cpu::Routines& routines, int threads) {
  const auto& [batches, depth, columns, width] = packing;
  std::fill_n(packed, packing.size() * element_bytes, std::byte{0});
  const auto copy_panels = [&](int64_t first, int64_t count, int64_t filled) {
    if (count * filled == 0) return;
    Layout from = packing.depth;
    from.shape.insert(0, count);
    from.strides.insert(0, packing.width * packing.columns.strides[0]);
    from.shape.push_back(packing.width);
    from.strides.push_back(packing.columns.strides[0]);
    const int last = from.rank() - 1;
    const cpu::StridedCopy copy(from.sliced(last, 0, filled),
                                Layout::row_major(from.shape).sliced(last, 0, filled),
                                element_bytes, routines);
    const Layout& all = packing.batches;
    for (int64_t batch = 0; batch < element_count(all.shape); ++batch) {
      const int64_t source =
          all.offset + offset_of(batch, all.shape, all.strides) + first * from.strides[0];
      const int64_t target = (batch * packing.panels() + first) * packing.panel_size();
      copy.run(value.data() + source * element_bytes, packed + target * element_bytes, threads);
    }
  };
  const int64_t full = columns.shape[0] / width;
  copy_panels(0, full, width);
  copy_panels(full, 1, columns.shape[0] % width);
}

// Only a processor packs in a run. A work-item fills enough rows to use the whole of each cache
// line that it reads from a transposed matrix.
void emit_packing(PlanBuilder& builder, const Packing& packing, const View& from, const View& to) {
  constexpr int rows = 32;
  const int64_t depth = element_count(packing.depth.shape);
  Step step(builder);
  step.read(from, "source");
  step.write(to, "packed");
  step.number(depth, "depth");
  step.number(ceil_div(depth, rows), "pieces");
  step.number(packing.panels(), "panels");
  step.number(packing.columns.shape[0], "columns");
  step.define("batch", step.offset(packing.batches, "quotient(panel, panels)"));
  step.define("row", step.offset(packing.depth, "k"));
  step.define("column", step.offset(packing.columns, "first + j"));
  define_constants(step, {{"ROWS", rows}, {"WIDTH", packing.width}});
  step.launch("pack", 0, {packing.size() / packing.panel_size() * ceil_div(depth, rows), 1}, R"(
    const Index panel = quotient(GROUP, pieces), first = rest(panel, panels) * WIDTH;
    const Index top = rest(GROUP, pieces) * ROWS;
    source += $batch;
    for (Index k = top; k < top + ROWS && k < depth; ++k) {
      const Index row = $row, line = (panel * depth + k) * WIDTH;
      if (first + WIDTH <= columns) {
        for (Index j = 0; j < WIDTH; ++j) packed[line + j] = source[row + $column];
      } else {
        for (Index j = 0; j < WIDTH; ++j) packed[line + j] = first + j < columns ? source[row + $column] : 0;
      }
    })");
}

}  // namespace

// A GPU reads 64 bytes of floats from a row. A processor holds up to four vectors of each of six
// rows in 32 registers, or two in 16, and takes fewer if they pad the columns much less.
int panel_width(const Traits& traits, DType sum, int64_t columns) {
  if (!uses_vectors(traits)) return 16;
  const int lanes = lanes_for(traits, sum);
  int width = lanes * (traits.vector_floats >= 16 ? 4 : 2);
  while (width > lanes && round_up(columns, width) * 8 > round_up(columns, width / 2) * 9)
    width /= 2;
  return width;
}

Weights packed(PlanBuilder& builder, const View& matrices, int batch_rank, int width) {
  const Layout& layout = matrices.layout;
  const int last = layout.rank() - 1;
  Layout batches = layout.axes(0, batch_rank);
  for (int axis = 0; axis < batch_rank; ++axis) {
    if (batches.strides[axis] == 0) batches.shape[axis] = 1;
  }
  const Packing packing{collapsed(batches), collapsed(layout.axes(batch_rank, last)),
                        layout.axes(last, last + 1), width};
  const Layout flat = Layout::row_major({packing.size()});
  View words;
  if (const Tensor constant = builder.constant_behind(matrices)) {
    const int64_t element_bytes = size_of(matrices.dtype);
    words = builder.derived(
        matrices.dtype, flat,
        {fingerprint_of(identity_of(constant), packing.batches.fields(), packing.depth.fields(),
                        packing.columns.fields(), packing.width, element_bytes),
         packing.size() * element_bytes,
         [=, &routines = builder.routines()](std::byte* destination, int threads) {
           pack_on_host(packing, cpu::value_of(constant, routines, threads), element_bytes,
                        destination, routines, threads);
         }});
  } else {
    words = builder.temporary(matrices.dtype, flat);
    emit_packing(builder, packing, matrices, words);
  }
  Shape shape = batches.shape;
  shape.push_back(packing.panels());
  shape.push_back(packing.panel_size());
  const Layout dense = Layout::row_major(shape);
  std::copy_n(layout.shape.begin(), batch_rank, shape.begin());
  return {.words = words.with(dense.broadcast(shape)),
          .batch_rank = batch_rank,
          .columns = layout.shape[last],
          .width = width};
}

}  // namespace tercel::gpu
