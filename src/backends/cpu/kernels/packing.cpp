#include "backends/cpu/kernels/packing.h"

#include <algorithm>

#include "backends/cpu/folding.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {
namespace {

int64_t depth_of(const Layout& matrix) { return element_count(matrix.shape) / matrix.shape.back(); }

/// The number of elements from the first that `layout` picks to the last.
int64_t reach_of(const Layout& layout) {
  int64_t reach = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    reach += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  return reach;
}

/// Calls `body(index, threads)`. Many matrices are dealt out to the threads; a few get all of them.
template <class Body>
void for_each_matrix(int64_t count, int64_t size, int threads, const Body& body) {
  const bool are_many = count >= 2 * int64_t{threads};
  Split(are_many ? threads : 1, count, size / 2).run([&](Range matrices, int) {
    for (int64_t i = matrices.first; i < matrices.last; ++i) body(i, are_many ? 1 : threads);
  });
}

}  // namespace

Packer::Packer(const Layout& source, int64_t depth, int64_t element_bytes, const Routines& routines)
    : panels_(depth, source.shape.back(), routines),
      rows_(depth_of(source)),
      element_bytes_(element_bytes),
      full_panels_(panels_.columns / panels_.full_width),
      column_stride_(source.strides.back()),
      full_(panel_copy(source, 0, full_panels_, routines)),
      last_(panel_copy(source, full_panels_, panels_.count - full_panels_, routines)) {}

StridedCopy Packer::panel_copy(Layout source, int64_t first, int64_t count,
                               const Routines& routines) const {
  const int64_t width = panels_.width(first);
  source.shape.back() = width;
  Layout packed = Layout::row_major(source.shape);
  source.shape.back() = packed.shape.back() = panels_.columns_in(first);
  if (count == 0) source.shape.back() = packed.shape.back() = 1;
  source.shape.insert(0, count);
  source.strides.insert(0, source.strides.back() * width);
  packed.shape.insert(0, count);
  packed.strides.insert(0, panels_.depth * width);
  return {source, packed, element_bytes_, routines};
}

void Packer::run(const void* source, void* packed, int threads, int64_t first_row) const {
  const auto panel = [&](int64_t index) {
    return static_cast<std::byte*>(packed) + panels_.offset(index, first_row) * element_bytes_;
  };
  full_.run(source, panel(0), threads);
  if (full_panels_ == panels_.count) return;
  std::fill_n(panel(full_panels_), rows_ * panels_.width(full_panels_) * element_bytes_,
              std::byte{0});
  const int64_t offset = panels_.first_column(full_panels_) * column_stride_ * element_bytes_;
  last_.run(static_cast<const std::byte*>(source) + offset, panel(full_panels_), threads);
}

// The batch is collapsed, so that the same weights are the same however its axes are spelled.
Packing::Packing(const View& matrices, int batch_rank, const Routines& routines)
    : batch_(collapsed(matrices.layout.axes(0, batch_rank))),
      matrix_(matrices.layout.axes(batch_rank, matrices.layout.rank())),
      panels_(depth_of(matrix_), matrix_.shape.back(), routines),
      dtype_(matrices.dtype),
      element_bytes_(size_of(dtype_)),
      routines_(&routines) {}

Packer Packing::packer() const { return {matrix_, panels_.depth, element_bytes_, *routines_}; }

void Packing::from_memory(const Packer& packer, const std::byte* first, std::byte* packed,
                          int threads) const {
  for_each_matrix(count(), panels_.size(), threads, [&](int64_t i, int its_threads) {
    packer.run(first + offset_of(i, batch_.shape, batch_.strides) * element_bytes_,
               packed + i * panels_.size() * element_bytes_, its_threads);
  });
}

// Through a buffer that stays in L2, so that the weights are never in memory twice. The pieces are
// slabs of the axis that is outermost in the file.
void Packing::from_file(const Weight& weight, const Layout& matrix, std::byte* packed,
                        int threads) const {
  const int64_t file_bytes = size_of(weight.dtype());
  constexpr int64_t piece_bytes = 192 << 10;
  const bool by_columns = matrix.strides.back() >= matrix.strides[0];
  const int axis = by_columns ? matrix.rank() - 1 : 0;
  const int64_t least = by_columns ? panels_.full_width : 8;
  const int64_t slab_bytes = std::max<int64_t>(1, least * matrix.strides[axis] * file_bytes);
  const int64_t step = least * std::max<int64_t>(1, piece_bytes / slab_bytes);
  const int64_t extent = matrix.shape[axis];
  Split(threads, ceil_div(extent, step), piece_bytes / 4).run([&](Range pieces, int) {
    const int64_t room = reach_of(matrix.sliced(axis, 0, std::min(step, extent)));
    const Memory read = allocate(room * file_bytes);
    const Memory buffer = weight.dtype() == dtype_ ? read : allocate(room * element_bytes_);
    for (int64_t first = pieces.first * step; first < pieces.last * step; first += step) {
      const Layout piece = matrix.sliced(axis, first, std::min(step, extent - first));
      weight.read(piece.offset * file_bytes,
                  {read.get(), read.get() + reach_of(piece) * file_bytes});
      if (buffer != read) {
        routines_->cast_loop(weight.dtype(), dtype_)({{read.get()}, buffer.get(), reach_of(piece)});
      }
      Packer(piece, panels_.depth, element_bytes_, *routines_)
          .run(buffer.get(), packed + (by_columns ? first * panels_.depth * element_bytes_ : 0), 1,
               by_columns ? 0 : first * (panels_.depth / extent));
    }
  });
}

void Packing::from_constant(const Tensor& constant, std::byte* packed, int threads) const {
  const bool narrows = is<kind::Cast>(constant) && is_narrow_float(dtype_) &&
                       input_of(constant).dtype() == DType::f32;
  const auto* leaf = as<kind::Constant>(narrows ? input_of(constant) : constant);
  const bool runs_forward = std::ranges::min(matrix_.strides) >= 0;
  const bool is_compact = reach_of(matrix_) <= 4 * element_count(matrix_.shape);
  if (leaf == nullptr || leaf->weight->resident() != nullptr || !runs_forward || !is_compact) {
    const Array value = value_of(constant, *routines_, threads);
    from_memory(packer(), value.data() + matrix_.offset * element_bytes_, packed, threads);
    return;
  }
  for_each_matrix(count(), panels_.size(), threads, [&](int64_t i, int its_threads) {
    Layout one = matrix_;
    one.offset += offset_of(i, batch_.shape, batch_.strides);
    from_file(*leaf->weight, one, packed + i * panels_.size() * element_bytes_, its_threads);
  });
}

ConstantRecipe Packing::recipe(const Tensor& constant) const {
  return {fingerprint_of(identity_of(constant), batch_.fields(), matrix_.fields(),
                         routines_->panel_width, routines_->lanes),
          count() * panels_.size() * element_bytes_,
          [*this, constant](std::byte* destination, int threads) {
            from_constant(constant, destination, threads);
          }};
}

View pack(PlanBuilder& builder, const View& matrices, int batch_rank) {
  const Packing packing(matrices, batch_rank, builder.routines());
  if (const Tensor& constant = builder.constant_behind(matrices)) {
    return builder.derived(matrices.dtype, packing.layout(), packing.recipe(constant));
  }
  const View result = builder.temporary(matrices.dtype, packing.layout());
  Step step(builder);
  step.emit("pack", 0,
            [packing, packer = packing.packer(), from = step.read(matrices),
             to = step.write(result), threads = builder.threads()](const Frame& frame) {
              packing.from_memory(packer, frame.at<std::byte>(from), frame.at<std::byte>(to),
                                  threads);
            });
  return result;
}

bool is_stored_narrow(const Tensor& constant) {
  if (!is<kind::Cast>(constant)) return false;
  return is_narrow_float(input_of(constant).dtype()) || input_of(constant).dtype() == DType::i8;
}

View pack_as_stored(PlanBuilder& builder, const View& matrices, int batch_rank) {
  const Tensor& constant = builder.constant_behind(matrices);
  if (!constant || !is_stored_narrow(constant)) return pack(builder, matrices, batch_rank);
  const Tensor& stored = input_of(constant);
  const Packing packing({matrices.buffer, stored.dtype(), matrices.layout}, batch_rank,
                        builder.routines());
  return builder.derived(stored.dtype(), packing.layout(), packing.recipe(stored));
}

Widener::Widener(PlanBuilder& builder, Step& step, DType stored, int64_t most_weights,
                 int workers) {
  if (stored == DType::f32) return;
  loop_ = builder.routines().cast_loop(stored, DType::f32);
  stored_bytes_ = size_of(stored);
  wide_ = step.scratch(most_weights, workers);
}

}  // namespace tercel::cpu
