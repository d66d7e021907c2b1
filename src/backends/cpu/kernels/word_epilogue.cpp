#include "backends/cpu/kernels/word_epilogue.h"

#include <utility>

namespace tercel::cpu {

PlacedCoding::PlacedCoding(PlanBuilder& builder, Step& step, const Tensor& node) {
  if (!node) return;
  scale_ = step.read(builder.view(input_of(node, 1)));
  zero_ = step.read(builder.view(input_of(node, 2)));
  is_signed_ = input_of(node, 2).dtype() == DType::i8;
}

ByteCoding PlacedCoding::resolve(const Frame& frame) const {
  const float* scale = frame.at(scale_);
  if (scale == nullptr) return {};
  const int zero = is_signed_ ? *frame.at<int8_t>(zero_) : *frame.at<uint8_t>(zero_);
  return {true, is_signed_, *scale, 1 / *scale, static_cast<float>(zero)};
}

PlacedWordEpilogue::PlacedWordEpilogue(PlanBuilder& builder, Step& step, const Group& group,
                                       const Axes& order, const View& result, int64_t row_stride)
    : floats_(builder, step, group, order),
      rounding_(builder, step, group.epilogue.rounding),
      residual_coding_(builder, step, group.epilogue.residual_coding),
      result_coding_(builder, step, group.epilogue.result_coding),
      results_(step.write(result)),
      result_type_(group.result().dtype()),
      row_stride_(row_stride) {
  const Tensor& layer = group.anchor();
  if (!is<kind::QuantizedMatMul, kind::QuantizedConv>(layer)) return;
  a_zero_ = step.read(builder.view(input_of(layer, 2)));
  a_flip_ = input_of(layer).dtype() == DType::i8 ? 0x80 : 0;
}

WordFinish PlacedWordEpilogue::resolve(const Frame& frame, const float* sums, int64_t rows) const {
  WordFinish finish{.sums = sums,
                    .rows = rows,
                    .floats = floats_.resolve(frame),
                    .rounding = rounding_.resolve(frame),
                    .residual_coding = residual_coding_.resolve(frame),
                    .result_coding = result_coding_.resolve(frame),
                    .result_type = result_type_,
                    .results = frame.at<void>(results_),
                    .result_stride = row_stride_};
  if (const auto* zero = frame.at<uint8_t>(a_zero_)) finish.a_zero = *zero ^ a_flip_;
  if (finish.residual_coding.is_present) {
    finish.byte_residual =
        reinterpret_cast<const uint8_t*>(std::exchange(finish.floats.residual, nullptr));
  }
  return finish;
}

WordFinish part_of(const WordFinish& whole, int64_t feature, int64_t columns, int64_t offset) {
  WordFinish part = whole;
  part.columns = columns;
  part.floats = whole.floats.from(feature, offset);
  part.results = static_cast<std::byte*>(whole.results) + offset * size_of(whole.result_type);
  if (part.byte_residual != nullptr) part.byte_residual += offset;
  return part;
}

}  // namespace tercel::cpu
