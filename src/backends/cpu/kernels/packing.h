#pragma once

// The right-hand side of a product is stored in panels: `Routines::panel_width` columns at a time,
// all their rows in sequence. The last panel is narrower, and padded with zeros to whole vectors.
// The form depends on the weights alone, so plans for all shapes share it.

#include "backends/cpu/kernels/strided_copy.h"
#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// The sizes of one packed matrix.
struct Panels {
  Panels() = default;
  Panels(int64_t depth, int64_t columns, const Routines& routines)
      : depth(depth),
        columns(columns),
        padded_columns(round_up(columns, routines.lanes)),
        full_width(routines.panel_width),
        count(ceil_div(columns, full_width)) {}

  int64_t size() const { return depth * padded_columns; }
  int64_t first_column(int64_t panel) const { return panel * full_width; }
  int64_t columns_in(int64_t panel) const {
    return std::min(full_width, columns - first_column(panel));
  }
  int64_t width(int64_t panel) const {
    return std::min(full_width, padded_columns - first_column(panel));
  }
  int64_t offset(int64_t panel, int64_t row = 0) const {
    return first_column(panel) * depth + row * width(panel);
  }

  int64_t depth = 0;
  int64_t columns = 0;
  int64_t padded_columns = 0;
  int64_t full_width = 0;
  int64_t count = 0;
};

/// Packs matrices that are laid out as [depth..., columns].
class Packer {
 public:
  /// `source` may be only some of the rows of the packed matrix, which has `depth` of them.
  Packer(const Layout& source, int64_t depth, int64_t element_bytes, const Routines& routines);

  /// `packed` is the whole matrix, of which the source's rows start at `first_row`.
  void run(const void* source, void* packed, int threads = 1, int64_t first_row = 0) const;

 private:
  StridedCopy panel_copy(Layout source, int64_t first, int64_t count,
                         const Routines& routines) const;

  Panels panels_;
  int64_t rows_;
  int64_t element_bytes_;
  int64_t full_panels_;
  int64_t column_stride_;
  StridedCopy full_;
  StridedCopy last_;
};

/// Packs a batch of matrices, from wherever they are.
class Packing {
 public:
  Packing(const View& matrices, int batch_rank, const Routines& routines);

  int64_t count() const { return element_count(batch_.shape); }
  const Panels& panels() const { return panels_; }
  Layout layout() const { return Layout::row_major({count(), panels_.size()}); }

  Packer packer() const;
  void from_memory(const Packer& packer, const std::byte* first, std::byte* packed,
                   int threads) const;
  /// For matrices that are a view of `constant`.
  ConstantRecipe recipe(const Tensor& constant) const;

 private:
  void from_constant(const Tensor& constant, std::byte* packed, int threads) const;
  void from_file(const Weight& weight, const Layout& matrix, std::byte* packed, int threads) const;

  Layout batch_;
  Layout matrix_;
  Panels panels_;
  DType dtype_;
  int64_t element_bytes_;
  const Routines* routines_;
};

/// Packs `matrices`, laid out as [batch..., depth..., columns], one after another: once if they are
/// constant, and otherwise by a kernel.
View pack(PlanBuilder& builder, const View& matrices, int batch_rank);

/// Whether a float constant is f16, bf16 or int8 in the model.
bool is_stored_narrow(const Tensor& constant);

/// As `pack`, except that such weights stay as narrow as they are.
View pack_as_stored(PlanBuilder& builder, const View& matrices, int batch_rank);

/// Makes floats of such weights, a piece at a time, as they are needed.
class Widener {
 public:
  Widener() = default;
  Widener(PlanBuilder& builder, Step& step, DType stored, int64_t most_weights, int workers);

  /// The result holds until the worker's next call.
  const float* widen(const Frame& frame, int worker, std::span<const std::byte> weights) const {
    if (loop_ == nullptr) return reinterpret_cast<const float*>(weights.data());
    float* wide = frame.at(wide_, worker);
    loop_({{weights.data()}, wide, std::ssize(weights) / stored_bytes_});
    return wide;
  }

 private:
  ElementLoop loop_ = nullptr;
  int64_t stored_bytes_ = 0;
  Scratch wide_;
};

}  // namespace tercel::cpu
