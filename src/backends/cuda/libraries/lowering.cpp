#include "backends/cuda/libraries/lowering.h"

#include <bit>

#include "backends/gpu/source/expressions.h"

namespace tercel::cuda {
namespace {

constexpr int64_t workspace_alignment = 256;

bool is_aligned(const View& view) {
  return view.layout.offset * size_of(view.dtype) % full_alignment == 0;
}

}  // namespace

DType storage_type(gpu::Precision precision) {
  if (precision == gpu::Precision::fp16) return DType::f16;
  return precision == gpu::Precision::bf16 ? DType::bf16 : DType::f32;
}

View packed(gpu::PlanBuilder& builder, const View& view, DType dtype, const Axes& order) {
  View from = view;
  if (const Tensor weights = builder.constant_behind(view); weights && dtype != view.dtype) {
    from = builder.folded(cast(weights, dtype)).with(view.layout);
  }
  if (from.dtype == dtype && (is_aligned(from) || !from.layout.is_dense(order))) {
    return builder.dense(from, order);
  }
  const View to = builder.temporary(dtype, Layout::dense(from.layout.shape, order));
  gpu::Step step(builder);
  step.read(from, "from");
  step.write(to, "to");
  step.define("offset", step.offset(from.layout.permuted(order), "i"));
  step.define("element", gpu::converted(from.dtype, dtype, "from[$offset]"));
  step.launch_each("convert", 0, element_count(to.layout.shape), "to[i] = $element;");
  return to;
}

Workspace::Workspace(gpu::Step& step, int64_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  const Layout room = Layout::row_major({bytes + workspace_alignment});
  place_ = step.place(step.builder().temporary(DType::u8, room), true);
}

void* Workspace::in(const gpu::Frame& frame) const {
  if (bytes_ == 0) return nullptr;
  return std::bit_cast<void*>(round_up(pointer_to(frame.at(place_)), workspace_alignment));
}

void* pointer_at(const gpu::Frame& frame, const Place& place) {
  return place.buffer < 0 ? nullptr : std::bit_cast<void*>(pointer_to(frame.at(place)));
}

}  // namespace tercel::cuda
