#include "backends/cpu/kernels/patches.h"

#include <algorithm>
#include <cstring>

namespace tercel::cpu {
namespace {

std::vector<int64_t> grid_offsets(int64_t rows, int64_t row_stride, int64_t columns,
                                  int64_t column_stride) {
  std::vector<int64_t> offsets(rows * columns);
  for (int64_t y = 0; y < rows; ++y) {
    for (int64_t x = 0; x < columns; ++x)
      offsets[y * columns + x] = y * row_stride + x * column_stride;
  }
  return offsets;
}

}  // namespace

View tap_matrix(const View& weights) {
  const Axes order = with_innermost(axis_range(0, weights.layout.rank()), {1, 0});
  return weights.with(weights.layout.permuted(order));
}

Patches::Patches(PlanBuilder& builder, Step& step, const Tensor& conv, const Layout& input,
                 const Layout& output, const Costs& costs)
    : input_({}, input),
      output_({}, output),
      pixel_words_(costs.pixel_words),
      panel_count_(ceil_div(conv.extent(1), builder.routines().panel_width)) {
  const auto [down, across] = planar(as_conv(conv)->window);
  const int64_t outputs = output_.geometry().width;
  const int64_t width = (outputs - 1) * across.stride + across.reach();
  down_ = down;
  row_words_ = width * pixel_words_;
  left_ = std::min(across.pad_before, width);
  used_width_ = std::min(input_.geometry().width, width - left_);
  cut_tasks(builder.threads(), conv.extent(0), costs);

  const int64_t rows = ceil_div(output_.geometry().height, bands_);
  input_rows_ = std::min(rows_for(rows), input_.geometry().height);
  patch_ = step.scratch(rows_for(rows) * row_words_, workers_);
  windows_ = grid_offsets(rows, down.stride * row_words_, outputs, across.stride * pixel_words_);
  for (const int64_t offset : grid_offsets(down.size, down.dilation * row_words_, across.size,
                                           across.dilation * pixel_words_)) {
    taps_.push_back({offset, input_of(conv, 1).extent(1)});
  }
}

void Patches::cut_tasks(int threads, int64_t images, const Costs& costs) {
  // Neighbouring bands overlap, and a feeder computes the overlap twice, so its bands are taller.
  const int64_t height = output().height;
  const int64_t patch_words = (costs.has_feeder ? 32 : 8) << 10;
  const int64_t least_rows = ceil_div(4 * down_.reach(), down_.stride) / (costs.has_feeder ? 1 : 2);
  const int64_t fitting = (patch_words / row_words_ - down_.reach()) / down_.stride + 1;
  bands_ = ceil_div(height, std::max({fitting, least_rows, int64_t{1}}));

  // Threads that divide the rows, as the layers around do, find their data in their own caches.
  const int64_t wanted = task_count(threads, costs.cycles);
  const bool overlap_is_small =
      height * down_.stride >= 6 * (down_.reach() - down_.stride) * threads;
  if (wanted > 1 && (images * bands_ > 1 || overlap_is_small)) {
    bands_ = std::min(height, ceil_div(round_up(images * bands_, threads), images));
  }
  panel_blocks_ = std::min(panel_count_, ceil_div(wanted, images * bands_));
  tasks_ = images * bands_ * panel_blocks_;
  workers_ = static_cast<int>(std::min<int64_t>(wanted, threads));
}

std::vector<int64_t> Patches::input_offsets(int64_t row_stride, int64_t pixel_stride) const {
  return grid_offsets(input_rows_, row_stride, used_width_, pixel_stride);
}

Patches::Band Patches::start_band(float* patch, int64_t index, uint8_t padding) const {
  const int64_t image = index / bands_;
  const Range rows = part_of(output().height, bands_, index % bands_);
  const int64_t top = rows.first * down_.stride - down_.pad_before;
  const int64_t height = rows_for(rows.size());
  const Range filled{std::clamp<int64_t>(-top, 0, height),
                     std::clamp<int64_t>(input().height - top, 0, height)};
  const Image<float> inside{patch + filled.first * row_words_ + left_ * pixel_words_, filled.size(),
                            used_width_, row_words_, pixel_words_};

  float* border = patch;
  const auto pad_to = [&](const float* end) {
    std::memset(border, padding, (end - border) * sizeof(float));
  };
  for (int64_t y = 0; y < inside.height; ++y) {
    pad_to(inside.at(y, 0));
    border = inside.at(y, inside.width);
  }
  pad_to(patch + height * row_words_);
  return {input_.offset(image) + (top + filled.first) * input().row_stride,
          output_.offset(image) + rows.first * output().row_stride, rows.size() * output().width,
          patch, inside};
}

}  // namespace tercel::cpu
