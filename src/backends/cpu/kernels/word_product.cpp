// Products of 8-bit integers or of bfloat16. A task first stages its rows of A as words that match
// those of B, unless they do already. Each panel is finished tile by tile where the format can, and
// otherwise from a block of its sums.
//
// Integers are made to fit the hardware, A unsigned and B signed, and their zero points come out
// afterwards: sum((a - za)(b - zb)) = sum(ab) - za sum(b) - zb sum(a - za).

#include <algorithm>

#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/word_epilogue.h"
#include "backends/cpu/kernels/word_packing.h"

namespace tercel::cpu {
namespace {

/// The runs of a product of bytes, counted in words. None unless all start and end on a word.
std::vector<Run> runs_in_words(const Product& product) {
  const auto is_whole = [](int64_t bytes) { return bytes % 4 == 0; };
  const Layout rows = collapsed(product.a_rows);
  if (!is_whole(rows.offset) || !std::ranges::all_of(rows.strides, is_whole)) return {};
  std::vector<Run> runs;
  for (const Run& run : product.runs) {
    if (!is_whole(run.offset) || !is_whole(run.length)) return {};
    runs.push_back({run.offset / 4, run.length / 4});
  }
  return runs;
}

class WordProduct {
 public:
  WordProduct(PlanBuilder& builder, Step& step, const Product& product, const Group& group,
              const Axes& order)
      : routines_(&builder.routines()),
        a_type_(product.a.dtype),
        b_type_(product.b.dtype),
        format_(a_type_ == DType::f32 ? &routines_->bf16 : &routines_->bytes),
        panels_(product.depth(), product.columns(), *format_, *routines_),
        tiling_(product, panels_.count,
                {panels_.words, (panels_.words + 16) * panels_.padded_columns / 16, true},
                builder.threads()),
        runs_(product.runs),
        a_(step.read(product.a)),
        b_(step.read(pack_words(builder, product.b, product.b_batch_rank, *format_))),
        epilogue_(
            builder, step, group, order, product.c,
            collapsed(product.c_rows).rank() == 0 ? 0 : collapsed(product.c_rows).strides[0]) {
    if (const Tensor& layer = group.anchor(); a_type_ != DType::f32 && !has_centered_weights(layer))
      b_zeros_ = step.read(per_feature(builder, input_of(layer, 3), layer));
    if (format_->depth == 4 && b_zeros_.buffer < 0) word_runs_ = runs_in_words(product);
    const int64_t rows = tiling_.most_rows();
    const int workers = tiling_.workers();
    if (word_runs_.empty()) {
      staged_rows_ = evenly_spaced(rows, panels_.words);
      staged_ = step.scratch(rows * panels_.words, workers);
    }
    sum_rows_ = evenly_spaced(rows, panels_.full_width);
    c_rows_ = step.scratch<int64_t>(rows, workers);
    a_rows_ = step.scratch<int64_t>(rows, workers);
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
    auto* c_rows = frame.at<int64_t>(c_rows_, worker);
    tiling_.locate_rows(task, a_rows, c_rows);
    const std::byte* a = frame.at<std::byte>(a_) + task.a_offset * size_of(a_type_);
    const Run run{0, panels_.words};
    PanelProduct product{.c = {frame.at(sums_, worker), sum_rows_.data(), rows}};
    if (word_runs_.empty()) {
      float* staged = frame.at(staged_, worker);
      format_->stage({a, a_rows, rows, runs_, staged, panels_.words, a_type_ == DType::i8});
      product.a = staged;
      product.a_rows = staged_rows_.data();
      product.runs = {&run, 1};
    } else {
      for (int64_t& offset : std::span(a_rows, rows)) offset >>= 2;
      product.a = reinterpret_cast<const float*>(a);
      product.a_rows = a_rows;
      product.runs = word_runs_;
      product.a_is_signed = a_type_ == DType::i8;
    }

    WordFinish whole = epilogue_.resolve(frame, frame.at(sums_, worker), rows);
    if (b_zeros_.buffer >= 0) whole.row_sums = row_sums(frame, worker, rows, whole.a_zero);
    whole.a_zero -= format_->a_shift;
    const std::byte* b = frame.at<std::byte>(b_) + task.b_matrix * panels_.matrix_bytes();
    for (int64_t panel = task.panels.first; panel < task.panels.last; ++panel) {
      const int64_t feature = task.first_feature + panels_.first_column(panel);
      const int64_t columns = panels_.columns_in(panel);
      WordFinish finish =
          part_of(whole, feature, columns, task.c_offset + c_rows[0] + panels_.first_column(panel));
      if (a_type_ != DType::f32) finish.column_sums = panels_.column_sums(b, panel);
      if (finish.row_sums != nullptr)
        finish.b_zeros = signed_zeros(frame, worker, feature, columns);

      const int64_t next = panel + 1 < task.panels.last ? panel + 1 : task.panels.first;
      product.b = panels_.bytes(b, panel).data();
      product.c.columns = columns;
      product.upcoming = panels_.bytes(b, next);
      if (!format_->multiply(product, finish)) routines_->finish_words(finish);
    }
  }

  // Each word holds its elements in whole bytes, with zeros between them.
  const int32_t* row_sums(const Frame& frame, int worker, int64_t rows, int32_t zero) const {
    auto* sums = frame.at<uint32_t>(row_sums_, worker);
    const auto* bytes = frame.at<uint8_t>(staged_, worker);
    for (int64_t row = 0; row < rows; ++row, bytes += 4 * panels_.words) {
      sums[row] = routines_->sum_bytes(bytes, 4 * (panels_.words - format_->step)) -
                  static_cast<uint32_t>(zero * panels_.depth);
    }
    return reinterpret_cast<const int32_t*>(sums);
  }

  const int32_t* signed_zeros(const Frame& frame, int worker, int64_t feature,
                              int64_t count) const {
    auto* zeros = frame.at<int32_t>(panel_zeros_, worker);
    const uint8_t* stored = frame.at<uint8_t>(b_zeros_) + feature;
    for (int64_t i = 0; i < count; ++i) {
      zeros[i] = b_type_ == DType::i8 ? static_cast<int8_t>(stored[i]) : stored[i] - 128;
    }
    return zeros;
  }

  const Routines* routines_;
  DType a_type_;
  DType b_type_;
  const WordFormat* format_;
  WordPanels panels_;
  Tiling tiling_;
  std::vector<Run> runs_;
  std::vector<Run> word_runs_;  // if A is read in place
  Place a_;
  Place b_;
  Place b_zeros_;  // none if they are all 0
  PlacedWordEpilogue epilogue_;
  std::vector<int64_t> staged_rows_;
  std::vector<int64_t> sum_rows_;
  Scratch c_rows_;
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
            product.flops(), std::move(kernel));
}

}  // namespace tercel::cpu
