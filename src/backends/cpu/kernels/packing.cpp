#include "backends/cpu/kernels/packing.h"

#include <algorithm>

#include "backends/cpu/folding.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {
namespace {

int64_t depth_of(const Layout& matrix) { return element_count(matrix.shape) / matrix.shape.back(); }

/// The copy into `count` panels that hold `columns` columns each, in rows of `width`.
StridedCopy panel_copy(Layout source, int64_t count, int64_t columns, int64_t width, int64_t depth,
                       const Routines& routines) {
  source.shape.back() = width;
  Layout packed = Layout::row_major(source.shape);
  source.shape.back() = packed.shape.back() = columns;
  source.shape.insert(0, count);
  source.strides.insert(0, source.strides.back() * width);
  packed.shape.insert(0, count);
  packed.strides.insert(0, depth * width);
  return {source, packed, sizeof(float), routines};
}

/// The number of elements from the first that `layout` picks to the last.
int64_t reach_of(const Layout& layout) {
  int64_t reach = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    reach += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  return reach;
}

/// Packs a matrix from a file through a buffer that stays in L2, so that the weights are never in
/// memory twice. The pieces are slabs of the axis that is outermost in the file.
void stream_matrix(const Weight& weight, const Layout& matrix, float* packed, int threads,
                   const Routines& routines) {
  constexpr int64_t piece_elements = 48 << 10;
  const Panels panels(depth_of(matrix), matrix.shape.back(), routines);
  const bool by_columns = matrix.strides.back() >= matrix.strides[0];
  const int axis = by_columns ? matrix.rank() - 1 : 0;
  const int64_t least = by_columns ? panels.full_width : 4;
  const int64_t step =
      least *
      std::max<int64_t>(1, piece_elements / std::max<int64_t>(1, least * matrix.strides[axis]));
  const int64_t extent = matrix.shape[axis];
  Split(threads, ceil_div(extent, step), piece_elements).run([&](Range pieces, int) {
    const int64_t most = reach_of(matrix.sliced(axis, 0, std::min(step, extent)));
    const Memory buffer = allocate(most * int64_t{sizeof(float)});
    for (int64_t first = pieces.first * step; first < pieces.last * step; first += step) {
      const Layout piece = matrix.sliced(axis, first, std::min(step, extent - first));
      weight.read(piece.offset * int64_t{sizeof(float)},
                  {buffer.get(), reach_of(piece) * sizeof(float)});
      Packer(piece, panels.depth, routines)
          .run(reinterpret_cast<const float*>(buffer.get()),
               packed + (by_columns ? first * panels.depth : 0), 1,
               by_columns ? 0 : first * (panels.depth / extent));
    }
  });
}

/// Calls `body(index, threads)`. Many matrices are dealt out to the threads; a few get all of them.
template <class Body>
void for_each_matrix(int64_t count, int64_t size, int threads, const Body& body) {
  const bool are_many = count >= 2 * int64_t{threads};
  Split(are_many ? threads : 1, count, size / 2).run([&](Range matrices, int) {
    for (int64_t i = matrices.first; i < matrices.last; ++i) body(i, are_many ? 1 : threads);
  });
}

struct PackingJob {
  Layout batch;
  Layout matrix;
  int64_t packed_size;
  const Routines* routines;

  void from_memory(const Packer& packer, const float* source, float* packed, int threads) const {
    for_each_matrix(element_count(batch.shape), packed_size, threads,
                    [&](int64_t i, int its_threads) {
                      packer.run(source + offset_of(i, batch.shape, batch.strides),
                                 packed + i * packed_size, its_threads);
                    });
  }

  void from_constant(const Tensor& constant, float* packed, int threads) const {
    const auto* leaf = as<kind::Constant>(constant);
    const bool runs_forward = std::ranges::min(matrix.strides) >= 0;
    const bool is_compact = reach_of(matrix) <= 4 * element_count(matrix.shape);
    if (leaf == nullptr || leaf->weight->resident() != nullptr || !runs_forward || !is_compact) {
      const Array value = value_of(constant, *routines, threads);
      from_memory(Packer(matrix, depth_of(matrix), *routines),
                  value.values<float>().data() + matrix.offset, packed, threads);
      return;
    }
    for_each_matrix(
        element_count(batch.shape), packed_size, threads, [&](int64_t i, int its_threads) {
          Layout one = matrix;
          one.offset += offset_of(i, batch.shape, batch.strides);
          stream_matrix(*leaf->weight, one, packed + i * packed_size, its_threads, *routines);
        });
  }
};

}  // namespace

Packer::Packer(const Layout& source, int64_t depth, const Routines& routines)
    : panels_(depth, source.shape.back(), routines),
      rows_(depth_of(source)),
      full_panels_(panels_.columns / panels_.full_width),
      column_stride_(source.strides.back()),
      full_(panel_copy(source, full_panels_, panels_.full_width, panels_.full_width, depth,
                       routines)),
      last_(panel_copy(source, panels_.count - full_panels_, panels_.columns_in(full_panels_),
                       panels_.width(full_panels_), depth, routines)) {}

void Packer::run(const float* source, float* packed, int threads, int64_t first_row) const {
  full_.run(source, packed + panels_.offset(0, first_row), threads);
  if (full_panels_ == panels_.count) return;
  float* last = packed + panels_.offset(full_panels_, first_row);
  std::fill_n(last, rows_ * panels_.width(full_panels_), 0.0F);
  last_.run(source + panels_.first_column(full_panels_) * column_stride_, last, threads);
}

View pack(PlanBuilder& builder, const View& matrices, int batch_rank) {
  const Layout& layout = matrices.layout;
  const Routines& routines = builder.routines();
  // Collapsed, so that the same weights are the same however their batch axes are spelled.
  const Layout batch = collapsed(layout.axes(0, batch_rank));
  const Layout matrix = layout.axes(batch_rank, layout.rank());
  const PackingJob job{batch, matrix,
                       Panels(depth_of(matrix), matrix.shape.back(), routines).size(), &routines};
  const Layout packed = Layout::row_major({element_count(batch.shape), job.packed_size});

  if (const Tensor& constant = builder.constant_behind(matrices)) {
    return builder.derived(DType::f32, packed,
                           {fingerprint_of(identity_of(constant), batch.fields(), matrix.fields(),
                                           routines.panel_width, routines.lanes),
                            element_count(packed.shape) * int64_t{sizeof(float)},
                            [job, constant](std::byte* destination, int threads) {
                              job.from_constant(constant, reinterpret_cast<float*>(destination),
                                                threads);
                            }});
  }
  const View result = builder.temporary(DType::f32, packed);
  Step step(builder);
  step.emit("pack", 0,
            [job, packer = Packer(matrix, depth_of(matrix), routines), from = step.read(matrices),
             to = step.write(result), threads = builder.threads()](const Frame& frame) {
              job.from_memory(packer, frame.at(from), frame.at(to), threads);
            });
  return result;
}

}  // namespace tercel::cpu
