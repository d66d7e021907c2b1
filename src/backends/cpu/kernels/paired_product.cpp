#include "backends/cpu/kernels/paired_product.h"

#include <algorithm>

#include "backends/cpu/kernels/epilogue.h"
#include "core/denormals.h"

namespace tercel::cpu {
namespace {

// Pairs save about a quarter of the time. Measured against that: scaling B costs as much as 4 more
// rows would, scaling A as 16 more columns, and finishing as 8 more steps of depth.
bool pays(int64_t rows, int64_t depth, int64_t columns) {
  const auto share = [](double cost, int64_t size) { return cost / static_cast<double>(size); };
  return share(4, rows) + share(16, columns) + share(8, depth) < 0.26;
}

}  // namespace

std::optional<Tiling> PairedProduct::tiling(const PlanBuilder& builder, const Product& product,
                                            const Panels& panels) {
  const Tensor& weights = builder.constant_behind(product.b);
  if (builder.routines().pair_routines == nullptr || !weights ||
      (is_stored_narrow(weights) && input_of(weights).dtype() == DType::i8) ||
      element_count(product.batch) != 1 || !product.uses_all_weights()) {
    return {};
  }
  // Threads that split the rows each scale all of B, and those that split the columns all of A.
  const int64_t rows_like_columns = std::clamp<int64_t>(panels.columns / 8, 40, 100);
  const Tiling tiling(product, panels.count,
                      {.row_floats = panels.depth,
                       .cycles_a_row = (panels.size() + 8 * panels.columns) / 32,
                       .prepares_rows = true,
                       .tile_height = pair_tile_rows,
                       .block_floats = 256 << 10,  // it is read in order, so L3 will do
                       .least_tiles_a_task = 16,
                       .least_tiles_a_worker = rows_like_columns / pair_tile_rows},
                      builder.threads());
  const Tiling::Task task = tiling.task(0);
  const int64_t columns = std::min(panels.first_column(task.panels.last), panels.columns);
  return pays(task.rows.size(), panels.depth, columns) ? std::optional(tiling) : std::nullopt;
}

PairedProduct::PairedProduct(PlanBuilder& builder, Step& step, const Product& product,
                             const View& packed, const Panels& panels, const Tiling& tiling)
    : routines_(&builder.routines().pair_routines(packed.dtype)),
      panels_(panels),
      weight_bytes_(size_of(packed.dtype)),
      runs_(product.runs) {
  const int64_t floats = Balance::size(panels.depth, panels.padded_columns);
  const auto summarize = [panels, balance = routines_->balance](const std::byte* weights,
                                                                std::byte* destination) {
    const DenormalsAsZero mode;
    balance(weights, panels.columns,
            {reinterpret_cast<float*>(destination), panels.depth, panels.padded_columns});
  };
  const Fingerprint source = builder.identity_behind(packed);
  balance_ =
      step.read(builder.derived(DType::f32, Layout::row_major({floats}),
                                {.identity = fingerprint_of(source, std::string_view("balance")),
                                 .bytes = floats * size_of(DType::f32),
                                 .summarize = summarize,
                                 .source = source}));

  const int64_t rows = tiling.most_rows();
  const auto scratch = [&](int64_t count) { return step.scratch(count, tiling.workers()); };
  scaled_b_ = scratch(pair_block_depth * panels.full_width);
  lines_ = scratch(pair_tile_rows * pair_line_floats(panels.depth));
  units_ = scratch(rows);
  terms_ = scratch(rows);
  sums_ = scratch(rows * panels.full_width);
  blocks_ = scratch(rows * round_up(panels.depth, pair_block_depth));
}

bool PairedProduct::run(const Frame& frame, int worker, PanelProduct whole, Range panels) const {
  const Balance balance(frame.at(balance_), panels_.depth, panels_.padded_columns);
  const PairedRows rows{whole.c.rows, frame.at(blocks_, worker), frame.at(units_, worker),
                        frame.at(terms_, worker)};
  whole.runs = runs_;
  if (*balance.suits_pairs == 0 ||
      !routines_->scale_rows(whole, balance, frame.at(lines_, worker), rows)) {
    return false;
  }
  const auto weights = [&](int64_t panel) {
    return static_cast<const std::byte*>(whole.b) + panels_.offset(panel) * weight_bytes_;
  };
  for (int64_t panel = panels.first; panel < panels.last; ++panel) {
    const int64_t column = panels_.first_column(panel);
    const RowSet results{whole.c.base + column, whole.c.offsets, rows.count,
                         panels_.columns_in(panel)};
    routines_->multiply({.a = rows,
                         .balance = balance,
                         .first_column = column,
                         .b = weights(panel),
                         .upcoming = weights((panel + 1) % panels_.count),
                         .scaled_b = frame.at(scaled_b_, worker),
                         .sums = frame.at(sums_, worker),
                         .c = results,
                         .finish = whole.finish.from(column, column)});
    activate(whole.finish, results);
  }
  return true;
}

}  // namespace tercel::cpu
