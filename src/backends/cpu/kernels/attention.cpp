// Attention, one head at a time and a few queries at a time, so that the scores never leave the
// cache. The operands are read where they lie, usually as strided views of their projections.

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/hidden_keys.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/split.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

// Packing a head's keys and values costs about as much as this many queries do without it.
constexpr int64_t most_unpacked_queries = 3;
// With fewer keys, looking for the hidden ones costs about what it saves.
constexpr int64_t least_searched_keys = 128;

/// A matrix for each head.
struct Heads {
  Place place;
  Strides head_strides;
  Layout matrix;

  int64_t row_stride() const { return matrix.strides[0]; }
};

class Attention {
 public:
  Attention(PlanBuilder& builder, Step& step, const Tensor& x)
      : routines_(&builder.routines()),
        scale_(static_cast<float>(as<kind::Attention>(x)->scale)),
        zeroes_nan_(as<kind::Attention>(x)->zeroes_nan),
        heads_(x.shape().range(0, x.rank() - 2)),
        queries_(x.extent(-2)),
        keys_(input_of(x, 1).extent(-2)),
        packs_(queries_ > most_unpacked_queries),
        query_(read(builder, step, builder.view(input_of(x, 0)), true)),
        key_(read(builder, step, builder.view(input_of(x, 1)), !packs_)),
        value_(read(builder, step, builder.view(input_of(x, 2)), !packs_)),
        key_panels_(key_.matrix.shape[1], keys_, *routines_),
        value_panels_(keys_, x.extent(-1), *routines_),
        key_packer_(key_.matrix.permuted({1, 0}), key_panels_.depth, sizeof(float), *routines_),
        value_packer_(value_.matrix, keys_, sizeof(float), *routines_) {
    const auto read_mask = [&](size_t index) {
      if (index >= inputs_of(x).size()) return Heads();
      const View& mask = builder.view(input_of(x, index));
      const Shape shape = broadcast_shapes(mask.layout.shape, {1, keys_});
      return read(builder, step, mask.with(mask.layout.broadcast(shape)), true);
    };
    mask_ = read_mask(3);
    kept_ = read_mask(4);
    // Queries before heads, which is how the projection that follows wants them.
    const Axes head_axes = axis_range(1, x.rank() - 2);
    const Axes order =
        with_innermost(with_innermost(axis_range(0, x.rank()), head_axes), {x.rank() - 1});
    const View result = builder.result(x, order);
    output_ = heads_of(step.write(result), result.layout);

    const int64_t head_count = element_count(heads_);
    const int64_t cycles = flop_count(x) / (packs_ ? 24 : 4) + 100 * head_count * queries_;
    const int64_t wanted = task_count(builder.threads(), cycles);
    workers_ = static_cast<int>(std::min<int64_t>(wanted, builder.threads()));
    // Each part of a head packs the head again, so heads are cut only to give every thread work.
    if (head_count % workers_ != 0 && head_count < 4 * int64_t{workers_}) {
      parts_ = std::min<int64_t>(workers_, ceil_div(queries_, tile_rows));
    }
    tasks_ = head_count * parts_;
    score_stride_ = round_up(keys_, 16);
    packed_ = step.scratch(packs_ ? (key_panels_.size() + value_panels_.size()) : 0, workers_);
    scores_ = step.scratch(
        std::max(std::min(queries_, block_queries) * score_stride_, key_panels_.depth), workers_);
  }

  void operator()(const Frame& frame) const {
    parallel_for(workers_, tasks_, [&](int64_t task, int worker) {
      const Head head{at(frame, query_, task),         at(frame, key_, task),
                      at(frame, value_, task),         at(frame, mask_, task),
                      at<uint8_t>(frame, kept_, task), at(frame, output_, task),
                      frame.at(scores_, worker)};
      const Range rows = part_of(queries_, parts_, task % parts_);
      if (packs_) {
        attend_packed(head, rows, frame.at(packed_, worker));
      } else {
        attend_in_place(head, rows);
      }
    });
  }

 private:
  static constexpr int64_t block_queries = int64_t{4} * tile_rows;

  struct Head {
    const float* query;
    const float* key;
    const float* value;
    const float* mask;
    const uint8_t* kept;
    float* output;
    float* scores;
  };

  Heads heads_of(Place place, const Layout& layout) const {
    const int rank = heads_.size() + 2;
    const Strides strides = broadcast_strides(layout.shape, layout.strides, rank);
    const Shape matrix = layout.shape.range(layout.rank() - 2, layout.rank());
    return {place, strides.range(0, rank - 2), {matrix, strides.range(rank - 2, rank)}};
  }

  Heads read(PlanBuilder& builder, Step& step, View view, bool needs_rows) const {
    if (needs_rows && !view.layout.is_contiguous_along(view.layout.rank() - 1)) {
      view = builder.row_major(view);
    }
    return heads_of(step.read(view), view.layout);
  }

  template <class T = float>
  T* at(const Frame& frame, const Heads& heads, int64_t task) const {
    T* first = frame.at<T>(heads.place);
    return first == nullptr ? nullptr
                            : first + offset_of(task / parts_, heads_, heads.head_strides);
  }

  /// Turns the scores of some queries for the first `keys` into weights, and gives their sums.
  void weigh(const Head& head, int64_t first, int64_t count, int64_t keys, float* totals) const {
    for (int64_t r = 0; head.kept != nullptr && r < count; ++r) {
      routines_->mask_row(head.scores + r * score_stride_,
                          head.kept + (first + r) * kept_.row_stride(), keys);
    }
    const int64_t stride = head.mask == nullptr ? 0 : mask_.row_stride();
    routines_->softmax({head.scores, head.scores, count, keys, score_stride_, scale_,
                        head.mask == nullptr ? nullptr : head.mask + first * stride, stride,
                        totals});
    // One NaN in a row of weights makes all of them NaN.
    for (int64_t r = 0; zeroes_nan_ && r < count; ++r) {
      if (!std::isnan(totals[r])) continue;
      std::fill_n(head.scores + r * score_stride_, keys, 0.0F);
      totals[r] = 1;
    }
  }

  void attend_in_place(const Head& head, Range rows) const {
    for (int64_t row = rows.first; row < rows.last; ++row) {
      routines_->dot_rows(head.query + row * query_.row_stride(), head.key, key_.row_stride(),
                          keys_, key_panels_.depth, head.scores);
      float total = 0;
      weigh(head, row, 1, keys_, &total);
      routines_->mix_rows(head.scores,
                          {head.value, keys_, value_.row_stride(), value_panels_.columns,
                           head.output + row * output_.row_stride(), total});
    }
  }

  void multiply(const float* a, const int64_t* a_rows, const float* b, const Panels& panels,
                int64_t depth, const RowSet& c) const {
    const Run run{0, depth};
    for (int64_t panel = 0; panels.first_column(panel) < c.columns; ++panel) {
      const int64_t column = panels.first_column(panel);
      routines_->multiply(
          {a,
           a_rows,
           {&run, 1},
           b + panels.offset(panel),
           {c.base + column, c.offsets, c.rows, std::min(panels.full_width, c.columns - column)}});
    }
  }

  void attend_packed(const Head& head, Range rows, float* keys) const {
    float* values = keys + key_panels_.size();
    key_packer_.run(head.key, keys);
    value_packer_.run(head.value, values);
    HiddenKeys hidden(*routines_, scale_, {keys, values + value_panels_.size()}, head.scores);
    const bool searches =
        head.mask != nullptr && keys_ >= least_searched_keys && rows.size() >= block_queries;
    std::array<int64_t, block_queries> query_rows;
    std::array<int64_t, block_queries> score_rows;
    std::array<int64_t, block_queries> output_rows;
    std::array<float, block_queries> totals;
    const int64_t blocks = ceil_div(rows.size(), block_queries);
    for (int64_t index = 0; index < blocks; ++index) {
      const Range block = part_of(rows.size(), blocks, index);
      const int64_t first = rows.first + block.first;
      const int64_t count = block.size();
      for (int64_t r = 0; r < count; ++r) {
        query_rows[r] = (first + r) * query_.row_stride();
        score_rows[r] = r * score_stride_;
        output_rows[r] = (first + r) * output_.row_stride();
      }
      const auto block_of = [&](const float* matrix, const Heads& heads, int64_t length) {
        return HiddenKeys::Rows{matrix + first * heads.row_stride(), count, heads.row_stride(),
                                length};
      };
      const int64_t needed = searches
                                 ? hidden.needed(block_of(head.query, query_, key_panels_.depth),
                                                 block_of(head.mask, mask_, keys_))
                                 : keys_;
      const int64_t columns =
          std::min(round_up(needed, key_panels_.full_width), key_panels_.padded_columns);
      multiply(head.query, query_rows.data(), keys, key_panels_, key_panels_.depth,
               {head.scores, score_rows.data(), count, columns});
      weigh(head, first, count, needed, totals.data());
      multiply(head.scores, score_rows.data(), values, value_panels_, needed,
               {head.output, output_rows.data(), count, value_panels_.columns});
      for (int64_t r = 0; r < count; ++r) {
        float* row = head.output + output_rows[r];
        routines_->scale_row(row, 1 / totals[r], row, value_panels_.columns);
      }
    }
  }

  const Routines* routines_;
  float scale_;
  bool zeroes_nan_;
  Shape heads_;
  int64_t queries_;
  int64_t keys_;
  bool packs_;
  Heads query_;
  Heads key_;
  Heads value_;
  Heads mask_;
  Heads kept_;
  Heads output_;
  Panels key_panels_;
  Panels value_panels_;
  Packer key_packer_;
  Packer value_packer_;
  int64_t parts_ = 1;
  int64_t tasks_ = 1;
  int64_t score_stride_ = 0;
  int workers_ = 1;
  Scratch packed_;
  Scratch scores_;
};

}  // namespace

void lower_attention(PlanBuilder& builder, const Group& group) {
  Step step(builder);
  const Attention kernel(builder, step, group.result());
  step.emit("attention", flop_count(group.result()), kernel);
}

}  // namespace tercel::cpu
