// The slopes of attention, one head at a time. The weights of a block of queries are worked out
// again and used while they are in cache, so no tensor of scores is ever stored.

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/kernels/strided_product.h"
#include "backends/cpu/split.h"
#include "core/denormals.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

// The depth of the sums into the keys' and values' slopes, which are stored once for each block.
constexpr int64_t block_queries = int64_t{12} * tile_rows;

/// A matrix for each head, whose rows are contiguous.
struct Matrices {
  Place place;
  Strides head_strides;
  int64_t row_stride = 0;
  std::vector<int64_t> rows;  ///< The offset of each.
};

class AttentionSlopes {
 public:
  AttentionSlopes(PlanBuilder& builder, Step& step, const Tensor& x)
      : routines_(&builder.routines()),
        attributes_(as<kind::AttentionSlopes>(x)->attention),
        heads_(x.shape().range(0, x.rank() - 2)),
        queries_(input_of(x, 0).extent(-2)),
        keys_(input_of(x, 1).extent(-2)),
        panels_(x.extent(-1), keys_, *routines_),
        query_(read(builder, step, builder.view(input_of(x, 0)))),
        key_(read(builder, step, builder.view(input_of(x, 1)))),
        value_(read(builder, step, builder.view(input_of(x, 2)))),
        weighting_(read(builder, step, builder.view(input_of(x, 3)))),
        key_packer_(packer_of(key_)),
        value_packer_(packer_of(value_)),
        block_rows_(evenly_spaced(block_queries, panels_.padded_columns)),
        block_columns_(evenly_spaced(keys_, 1)),
        split_(builder.threads(), element_count(heads_),
               flop_count(x) / element_count(heads_) / 24 + 100 * queries_) {
    if (inputs_of(x).size() > 4) {
      const View& mask = builder.view(input_of(x, 4));
      const Shape shape = broadcast_shapes(mask.layout.shape, {1, keys_});
      mask_ = read(builder, step, mask.with(mask.layout.broadcast(shape)));
    }
    // Positions before heads, as the projections have them.
    const Axes order = with_innermost(axis_range(0, x.rank()), axis_range(1, x.rank() - 2));
    const View result = builder.result(x, with_innermost(order, {x.rank() - 1}));
    slopes_ = matrices_of(step.write(result), result.layout);
    packed_ = step.scratch(2 * panels_.size(), split_.workers);
    blocks_ = step.scratch(2 * block_size(), split_.workers);
  }

  void operator()(const Frame& frame) const {
    split_.run([&](Range heads, int worker) {
      const DenormalsAsZero mode;
      for (int64_t head = heads.first; head < heads.last; ++head) run_head(frame, head, worker);
    });
  }

 private:
  int64_t block_size() const { return std::min(queries_, block_queries) * panels_.padded_columns; }

  Matrices matrices_of(Place place, const Layout& layout) const {
    const int axis = heads_.size();
    const Strides strides = broadcast_strides(layout.shape, layout.strides, axis + 2);
    return {place, strides.range(0, axis), strides[axis],
            evenly_spaced(layout.shape[layout.rank() - 2], strides[axis])};
  }

  Matrices read(PlanBuilder& builder, Step& step, View view) const {
    if (!view.layout.is_contiguous_along(view.layout.rank() - 1)) view = builder.row_major(view);
    return matrices_of(step.read(view), view.layout);
  }

  Packer packer_of(const Matrices& matrices) const {
    return {Layout{{panels_.depth, keys_}, {1, matrices.row_stride}}, panels_.depth, sizeof(float),
            *routines_};
  }

  /// Fills a block with the products of some `rows` of `a` and each of the packed rows.
  void score(const float* a, const int64_t* rows, int64_t count, const float* packed,
             float* block) const {
    const Run run{0, panels_.depth};
    for (int64_t panel = 0; panel < panels_.count; ++panel) {
      routines_->multiply(
          {a,
           rows,
           {&run, 1},
           packed + panels_.offset(panel),
           {block + panels_.first_column(panel), block_rows_.data(), count, panels_.width(panel)}});
    }
  }

  /// `product`, over all the features.
  void mix(PanelProduct product, int64_t depth) const {
    const Run run{0, depth};
    product.runs = {&run, 1};
    multiply_in_panels(*routines_, product, panels_.depth);
  }

  void run_head(const Frame& frame, int64_t head, int worker) const {
    const auto at = [&](const Matrices& matrices, int64_t row = 0) {
      return frame.at(matrices.place) + offset_of(head, heads_, matrices.head_strides) +
             row * matrices.row_stride;
    };
    float* keys = frame.at(packed_, worker);
    float* values = keys + panels_.size();
    key_packer_.run(at(key_), keys);
    value_packer_.run(at(value_), values);
    float* weights = frame.at(blocks_, worker);
    float* by_scores = weights + block_size();
    const int64_t stride = panels_.padded_columns;
    const auto scale = static_cast<float>(attributes_.scale);

    const int64_t blocks = ceil_div(queries_, block_queries);
    for (int64_t index = 0; index < blocks; ++index) {
      const int64_t first = part_of(queries_, blocks, index).first;
      const int64_t count = part_of(queries_, blocks, index).size();
      score(at(query_), &query_.rows[first], count, keys, weights);
      routines_->softmax({weights, weights, count, keys_, stride, scale,
                          mask_.rows.empty() ? nullptr : at(mask_, first), mask_.row_stride});
      score(at(weighting_), &weighting_.rows[first], count, values, by_scores);
      for (int64_t r = 0; r < count; ++r) {
        float* row = weights + r * stride;
        if (attributes_.zeroes_nan && std::isnan(*row)) std::fill_n(row, keys_, 0.0F);
        routines_->softmax_slope(row, by_scores + r * stride, keys_, scale);
      }

      mix({.a = by_scores,
           .a_rows = block_rows_.data(),
           .b = at(key_),
           .c = {at(slopes_), &slopes_.rows[first], count},
           .b_step = key_.row_stride},
          keys_);
      const auto add_transposed = [&](const float* block, const Matrices& factors, int64_t row) {
        mix({.a = block,
             .a_rows = block_columns_.data(),
             .b = at(factors, first),
             .c = {at(slopes_), &slopes_.rows[row], keys_},
             .accumulates = index > 0,
             .a_step = stride,
             .b_step = factors.row_stride},
            count);
      };
      add_transposed(by_scores, query_, queries_);
      add_transposed(weights, weighting_, queries_ + keys_);
    }
  }

  const Routines* routines_;
  kind::Attention attributes_;
  Shape heads_;
  int64_t queries_;
  int64_t keys_;
  Panels panels_;  // of the keys, and of the values, each transposed
  Matrices query_;
  Matrices key_;
  Matrices value_;
  Matrices weighting_;
  Matrices mask_;
  Matrices slopes_;
  Packer key_packer_;
  Packer value_packer_;
  std::vector<int64_t> block_rows_;
  std::vector<int64_t> block_columns_;
  Split split_;
  Scratch packed_;
  Scratch blocks_;
};

}  // namespace

void lower_attention_slopes(PlanBuilder& builder, const Group& group) {
  Step step(builder);
  AttentionSlopes kernel(builder, step, group.result());
  step.emit("attention_slopes", flop_count(group.result()), std::move(kernel));
}

}  // namespace tercel::cpu
