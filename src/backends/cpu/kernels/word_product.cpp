// Products of 8-bit integers or of bfloat16. A task first stages its rows of A as words that match
// those of B, sums each panel into a block in L1, and finishes the block from there.
//
// Integers are made to fit the hardware, A unsigned and B signed, and their zero points come out
// afterwards: sum((a - za)(b - zb)) = sum(ab) - za sum(b) - zb sum(a - za).


#include <algorithm>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/word_packing.h"
#include "graph/labels.h"
#include "passes/match.h"

namespace tercel::cpu {
namespace {

int32_t byte_value(const uint8_t* byte, bool is_signed) {
  return is_signed ? static_cast<int8_t>(*byte) : *byte;
}

/// The scale and zero point of a `Quantize` or `Dequantize` node, which has one of each.
class PlacedCoding {
 public:
  PlacedCoding() = default;
  PlacedCoding(PlanBuilder& builder, Step& step, const Tensor& node) {
    if (!node) return;
    scale_ = step.read(builder.view(input_of(node, 1)));
    zero_ = step.read(builder.view(input_of(node, 2)));
    is_signed_ = input_of(node, 2).dtype() == DType::i8;
  }

  ByteCoding resolve(const Frame& frame) const {
    const float* scale = frame.at(scale_);
    if (scale == nullptr) return {};
    const auto zero = static_cast<float>(byte_value(frame.at<uint8_t>(zero_), is_signed_));
    return {true, is_signed_, *scale, 1 / *scale, zero};
  }

 private:
  Place scale_;
  Place zero_;
  bool is_signed_ = false;
};

class WordProduct {
 public:
  WordProduct(PlanBuilder& builder, Step& step, const Product& product, const Group& group,
              const Axes& order)
      : routines_(&builder.routines()),
        a_type_(product.a.dtype),
        b_type_(product.b.dtype),
        result_type_(product.c.dtype),
        format_(a_type_ == DType::f32 ? &routines_->bf16 : &routines_->bytes),
        panels_(product.depth(), product.columns(), *format_, *routines_),
        tiling_(product, panels_.count,
                {panels_.words, (panels_.words + 16) * panels_.padded_columns / 16, true},
                builder.threads()),
        runs_(product.runs),
        a_(step.read(product.a)),
        b_(step.read(pack_words(builder, product.b, product.b_batch_rank, *format_))),
        c_(step.write(product.c)),
        c_row_stride_(product.c_row_stride),
        epilogue_(builder, step, group, order),
        rounding_(builder, step, group.epilogue.rounding),
        residual_coding_(builder, step, group.epilogue.residual_coding),
        result_coding_(builder, step, group.epilogue.result_coding) {
    if (a_type_ != DType::f32) {
      const Tensor& layer = group.anchor();
      a_zero_ = step.read(builder.view(input_of(layer, 2)));
      if (!is_uniformly(input_of(layer, 3), b_type_ == DType::u8 ? 128 : 0)) {
        b_zeros_ = step.read(per_feature(builder, input_of(layer, 3), layer));
      }
    }
    const int64_t rows = tiling_.most_rows();
    const int workers = tiling_.workers();
    staged_rows_ = evenly_spaced(rows, panels_.words);
    sum_rows_ = evenly_spaced(rows, panels_.full_width);
    c_rows_ = evenly_spaced(rows, c_row_stride_);
    a_rows_ = step.scratch<int64_t>(rows, workers);
    staged_ = step.scratch(rows * panels_.words, workers);
    sums_ = step.scratch(rows * panels_.full_width, workers);
    row_sums_ = step.scratch<int32_t>(rows, workers);
    panel_zeros_ = step.scratch<int32_t>(panels_.full_width, workers);
  }

  void operator()(const Frame& frame) const {
    parallel_for(tiling_.workers(), tiling_.task_count(),
                 [&](int64_t task, int worker) { run_task(frame, tiling_.task(task), worker); });
  }

 private:
  void run_task(const Frame& frame, const Tiling::Task& task, int worker) const {
    const int64_t rows = task.rows.size();
    auto* a_rows = frame.at<int64_t>(a_rows_, worker);
    tiling_.locate_rows(task, a_rows);
    float* staged = frame.at(staged_, worker);
    format_->stage({frame.at<std::byte>(a_) + task.a_offset * size_of(a_type_), a_rows, rows, runs_,
                    staged, panels_.words, a_type_ == DType::i8});

    WordFinish finish = common_finish(frame, worker, rows);
    const Finish floats = epilogue_.resolve(frame);
    const auto* byte_residual = reinterpret_cast<const uint8_t*>(floats.residual);
    const std::byte* b = frame.at<std::byte>(b_) + task.b_matrix * panels_.matrix_bytes();
    const int64_t result_bytes = size_of(result_type_);
    const Run run{0, panels_.words};
    for (int64_t panel = task.panels.first; panel < task.panels.last; ++panel) {
      const int64_t column = panels_.first_column(panel);
      const int64_t offset = task.c_offset + column;
      finish.columns = panels_.columns_in(panel);
      finish.results = frame.at<std::byte>(c_) + offset * result_bytes;
      finish.floats = floats.from(task.first_feature + column, offset);
      if (finish.residual_coding.is_present) {
        finish.floats.residual = nullptr;
        finish.byte_residual = byte_residual + offset;
      }
      if (a_type_ != DType::f32) finish.column_sums = panels_.column_sums(b, panel);
      if (finish.row_sums != nullptr) finish.b_zeros = signed_zeros(frame, worker, task.first_feature + column, finish.columns);

      const int64_t next = panel + 1 < task.panels.last ? panel + 1 : task.panels.first;
      multiply_and_finish({.a = staged, .a_rows = staged_rows_.data(), .runs = {&run, 1},
                           .b = panels_.bytes(b, panel).data(),
                           .c = {frame.at(sums_, worker), sum_rows_.data(), rows, finish.columns},
                           .upcoming = panels_.bytes(b, next)},
                          finish);
      activate(floats, {static_cast<float*>(finish.results), c_rows_.data(), rows, finish.columns});
    }
  }

  void multiply_and_finish(const PanelProduct& product, const WordFinish& finish) const {
    // The lines of the results and the residual are on their way while the sums are made.
    const int64_t bytes = size_of(result_type_);
    for (int64_t row = 0; row < finish.rows; ++row) {
      __builtin_prefetch(static_cast<std::byte*>(finish.results) + c_rows_[row] * bytes, 1);
      if (finish.byte_residual != nullptr) __builtin_prefetch(finish.byte_residual + c_rows_[row]);
      if (finish.floats.residual != nullptr) __builtin_prefetch(finish.floats.residual + c_rows_[row]);
    }
    format_->multiply(product);
    routines_->finish_words(finish);
  }

  /// What is the same for all the task's panels. A must be staged.
  WordFinish common_finish(const Frame& frame, int worker, int64_t rows) const {
    WordFinish finish{.sums = frame.at(sums_, worker),
                      .rows = rows,
                      .rounding = rounding_.resolve(frame),
                      .residual_coding = residual_coding_.resolve(frame),
                      .result_coding = result_coding_.resolve(frame),
                      .result_type = result_type_,
                      .result_stride = c_row_stride_};
    if (a_type_ == DType::f32) return finish;
    finish.a_zero = *frame.at<uint8_t>(a_zero_) ^ (a_type_ == DType::i8 ? 0x80 : 0);
    if (b_zeros_.buffer < 0) return finish;
    // Each word holds its elements in whole bytes, with zeros between them.
    auto* row_sums = frame.at<uint32_t>(row_sums_, worker);
    const auto* bytes = frame.at<uint8_t>(staged_, worker);
    const auto all_zero = static_cast<uint32_t>(finish.a_zero * panels_.depth);
    for (int64_t row = 0; row < rows; ++row, bytes += 4 * panels_.words) {
      row_sums[row] = routines_->sum_bytes(bytes, 4 * panels_.words) - all_zero;
    }
    finish.row_sums = reinterpret_cast<const int32_t*>(row_sums);
    return finish;
  }

  const int32_t* signed_zeros(const Frame& frame, int worker, int64_t feature, int64_t count) const {
    auto* zeros = frame.at<int32_t>(panel_zeros_, worker);
    const uint8_t* stored = frame.at<uint8_t>(b_zeros_) + feature;
    for (int64_t i = 0; i < count; ++i) {
      zeros[i] = b_type_ == DType::i8 ? byte_value(stored + i, true) : stored[i] - 128;
    }
    return zeros;
  }

  const Routines* routines_;
  DType a_type_;
  DType b_type_;
  DType result_type_;
  const WordFormat* format_;
  WordPanels panels_;
  Tiling tiling_;
  std::vector<Run> runs_;
  Place a_;
  Place b_;
  Place c_;
  Place a_zero_;
  Place b_zeros_;  // none if they are all 0
  int64_t c_row_stride_;
  PlacedEpilogue epilogue_;
  PlacedCoding rounding_;
  PlacedCoding residual_coding_;
  PlacedCoding result_coding_;
  std::vector<int64_t> staged_rows_;
  std::vector<int64_t> sum_rows_;
  std::vector<int64_t> c_rows_;
  Scratch a_rows_;
  Scratch staged_;
  Scratch sums_;
  Scratch row_sums_;
  Scratch panel_zeros_;
};

}  // namespace

void emit_word_product(PlanBuilder& builder, std::string_view name, const Product& product,
                       const Group& group, const Axes& order) {
  Step step(builder);
  WordProduct kernel(builder, step, product, group, order);
  step.emit(std::string(name) + (product.a.dtype == DType::f32 ? "_bf16" : "_int8"),
            flop_count(group.anchor()), std::move(kernel));
}

}  // namespace tercel::cpu
