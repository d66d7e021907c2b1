// Attention that never stores its scores. The softmax is online: sums are kept relative to the
// largest score so far, and rescaled when that grows.
//
// A kernel's body reads QUERY, KEY and VALUE at a position and a feature, once "$move_operands" has
// taken them to `batch`. "$score" makes a score of the `product` of `row` and `key`, and "$finish"
// stores `sum` over `total` at `row` and `column`.

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/kernels/layers/attention_on_gpu.h"
#include "backends/gpu/kernels/layers/attention_on_processor.h"
#include "backends/gpu/kernels/layers/lowerings.h"
#include "backends/gpu/kernels/layers/vectors.h"
#include "backends/gpu/source/tail.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

using fmt::format;

class Attention {
 public:
  Attention(PlanBuilder& builder, const Group& group)
      : builder_(builder),
        group_(group),
        x_(group.anchor()),
        batch_rank_(x_.rank() - 2),
        batches_(element_count(x_.shape().range(0, batch_rank_))),
        queries_(x_.extent(-2)),
        keys_(input_of(x_, 1).extent(-2)),
        features_(input_of(x_).extent(-1)),
        columns_(x_.extent(-1)) {
    for (const Tensor& operand : inputs_of(x_)) operands_.push_back(builder.view(operand));
    // The heads of a query lie together if they came that way, since they are merged next.
    const Layout& query = operands_[0].layout;
    const Axes order = query.rank() == x_.rank() ? query.order() : axis_range(0, x_.rank());
    result_ = builder.result_near(group.result(), with_innermost(order, {x_.rank() - 1}));
  }

  void emit() {
    constexpr int64_t few_queries = 4;
    if (uses_vectors(builder_.traits())) {
      queries_ < few_queries ? emit_single_queries() : emit_query_vectors();
    } else {
      queries_ <= few_queries ? emit_stretches() : emit_tiles();
    }
  }

 private:
  /// Declares an operand, and a macro that gives its element at a row and a column. Returns the
  /// statement that first moves it to `batch`.
  std::string declare(Step& step, int index, const char* macro, int64_t rows,
                      int64_t columns) const {
    const View& view = operands_[index];
    Shape shape = x_.shape();
    shape[batch_rank_] = rows;
    shape[batch_rank_ + 1] = columns;
    const Layout layout = view.layout.broadcast(shape);
    const auto stride = [&](int axis) {
      return layout.strides[axis] == 1 ? "1" : step.number(layout.strides[axis]);
    };
    const std::string pointer = step.read(view);

    step.add_helpers(format("#define {}_STEP {}\n", macro, stride(batch_rank_)));
    step.add_helpers(format("#define {0}(i, j) {1}[(i) * {0}_STEP + (j) * {2}]\n", macro, pointer,
                            stride(batch_rank_ + 1)));
    return format("{} += {};\n", pointer, step.offset(layout.axes(0, batch_rank_), "batch"));
  }

  void declare_values(Step& step, int lanes) const {
    define_vectors(step, DType::f32, lanes);
    // While every score is minus infinity, the weights are 0 and not yet NaN.
    step.add_helpers("#define BASE(largest) ((largest) == -INFINITY ? 0 : (largest))\n");
    step.number(queries_, "queries");
    step.number(keys_, "keys");
    step.number(columns_, "columns");
    step.define("move_values", declare(step, 2, "VALUE", keys_, columns_));
  }

  void declare_operands(Step& step, int lanes = 1) const {
    declare_values(step, lanes);
    step.number(features_, "features");
    step.value(Array::scalar(DType::f32, as<kind::Attention>(x_)->scale), "scale");
    std::string moves = "$move_values " + declare(step, 0, "QUERY", queries_, features_);
    moves += declare(step, 1, "KEY", keys_, features_);
    const size_t operands = operands_.size();
    if (operands > 3) moves += declare(step, 3, "MASK", queries_, keys_);
    if (operands > 4) moves += declare(step, 4, "KEPT", queries_, keys_);
    step.define("move_operands", moves);
    step.define("mask", "MASK(row, key)");
    step.define("is_kept", "KEPT(row, key)");
    step.define("score", operands > 4   ? "(($is_kept ? product * scale : 0) + $mask)"
                         : operands > 3 ? "(product * scale + $mask)"
                                        : "(product * scale)");
  }

  // A query has weights of NaN just when their total is 0 or NaN. If they count as zeros, they
  // still make NaN of a value that is not finite.
  void define_finish(Step& step) const {
    step.define("store", store_through_tail(step, group_, result_,
                                            {{axis_range(0, batch_rank_), "batch"},
                                             {{batch_rank_}, "row"},
                                             {{batch_rank_ + 1}, "column"}},
                                            "value"));
    step.define("zeroes_nan", int64_t{as<kind::Attention>(x_)->zeroes_nan});
    step.define("finish", R"({
      f32 value = sum / total;
      if ($zeroes_nan && !(total > 0)) {
        value = 0;
        for (Index key = 0; key < keys; ++key) value += 0 * VALUE(key, column);
      }
      $store
    })");
  }

  void emit_tiles() const {
    const Traits& traits = builder_.traits();
    const int down = traits.group_items / 16;
    const int own_columns = columns_ > 64 ? 8 : 4;
    const int64_t column_tiles = ceil_div(columns_, 16 * own_columns);
    const auto groups = [&](int own_rows) {
      return batches_ * ceil_div(queries_, down * own_rows) * column_tiles;
    };
    int own_rows = traits.local_bytes >= 48 << 10 ? 4 : 2;
    while (own_rows > 1 &&
           (groups(own_rows) < traits.compute_units || queries_ <= down * own_rows / 2)) {
      own_rows /= 2;
    }
    Step step(builder_);
    declare_operands(step);
    define_finish(step);
    define_constants(step, {{"OWN_ROWS", own_rows}, {"OWN_COLUMNS", own_columns}});
    step.number(ceil_div(queries_, down * own_rows), "row_tiles");
    step.number(column_tiles, "column_tiles");
    step.launch("attention", flop_count(x_), {groups(own_rows), traits.group_items},
                attention_tiles);
  }

  void emit_stretches() const {
    const int items = builder_.traits().group_items;
    const int64_t stretches = ceil_div(keys_, items / 4);
    const View parts = builder_.temporary(
        DType::f32, Layout::row_major({batches_ * queries_, stretches, columns_ + 2}));
    Step step(builder_);
    declare_operands(step);
    step.write(parts, "parts");
    step.number(stretches, "stretches");
    step.launch("attention", flop_count(x_), {batches_ * queries_ * stretches, items},
                attention_stretches);

    Step merge(builder_);
    declare_values(merge, 1);
    define_finish(merge);
    merge.read(parts, "parts");
    merge.number(stretches, "stretches");
    merge.launch_each("attention total", 0, x_.size(), attention_merge);
  }

  void declare_for_processor(Step& step, int lanes) const {
    declare_operands(step, lanes);
    define_finish(step);
    define_constants(step, {{"ROOM", round_up(std::max(features_, columns_), 128)}});
  }

  /// With its queries contiguous, if it serves enough heads to repay a copy.
  View turned(View mask) const {
    Layout& layout = mask.layout;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (layout.strides[axis] == 0) layout.shape[axis] = 1;
    }
    if (layout.rank() < 2 || layout.is_contiguous_along(layout.rank() - 2) ||
        element_count(layout.shape) * 4 > batches_ * queries_ * keys_)
      return mask;
    return builder_.dense(mask, with_innermost(layout.order(), {layout.rank() - 2}));
  }

  void emit_query_vectors() {
    const int lanes = lanes_for(builder_.traits(), DType::f32);
    for (View& mask : std::span(operands_).subspan(3)) mask = turned(mask);
    Step step(builder_);
    declare_for_processor(step, lanes);
    step.define("mask", "OF_QUERIES(f32, MASK)");
    step.define("is_kept", "TO(i32, OF_QUERIES(u8, KEPT)) != 0");
    step.number(ceil_div(queries_, lanes), "row_tiles");
    step.launch("attention", flop_count(x_), {batches_ * ceil_div(queries_, lanes), 1},
                attention_query_vectors);
  }

  void emit_single_queries() {
    const auto is_contiguous = [](const View& view) { return view.layout.strides.back() == 1; };
    if (!std::ranges::all_of(std::span(operands_).first(3), is_contiguous)) {
      emit_query_vectors();
      return;
    }
    Step step(builder_);
    declare_for_processor(step, lanes_for(builder_.traits(), DType::f32, columns_));
    step.launch("attention", flop_count(x_), {batches_ * queries_, 1}, attention_single_queries);
  }

  PlanBuilder& builder_;
  const Group& group_;
  const Tensor& x_;
  int batch_rank_;
  int64_t batches_;
  int64_t queries_;
  int64_t keys_;
  int64_t features_;
  int64_t columns_;
  std::vector<View> operands_;
  View result_;
};

}  // namespace

// Wider heads would not fit a work-item's own memory, and gain little over two products.
bool suits_attention(const Tensor& x) {
  constexpr int64_t widest_head = 512;
  return x.dtype() == DType::f32 && std::max(input_of(x).extent(-1), x.extent(-1)) <= widest_head;
}

void lower_attention(PlanBuilder& builder, const Group& group) { Attention(builder, group).emit(); }

}  // namespace tercel::gpu
