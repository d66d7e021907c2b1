#include "backends/cpu/kernels/winograd_tiles.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/epilogue.h"

namespace tercel::cpu {

WinogradTiles::WinogradTiles(PlanBuilder& builder, Step& step, const Group& group,
                             const WinogradForm& form)
    : routines_(&builder.routines()),
      form_(form),
      channels_(input_of(group.anchor()).extent(1)),
      zero_pixel_(channels_) {
  const auto oriented = [&](const View& view) {
    return form.is_transposed ? view.layout.permuted({0, 1, 3, 2}) : view.layout;
  };
  const View input = with_channels_last(builder, input_of(group.anchor()));
  input_ = {step.read(input), oriented(input)};
  const View output = image_result(builder, group);
  output_ = {step.write(output), oriented(output)};
  if (!form.is_square()) lines_ = routines_->line_transforms(form.part_taps);
  across_ = form.tiles_across(output_.geometry().width);
  per_image_ = form.tiles_down(output_.geometry().height) * across_;
  count_ = group.anchor().extent(0) * per_image_;
}

WinogradTiles::Corner WinogradTiles::corner(int64_t tile) const {
  const int64_t within = tile % per_image_;
  return {tile / per_image_, within / across_ * form_.tile_height(),
          form_.column_of(within % across_)};
}

void WinogradTiles::transform_input(const Frame& frame, const Corner& corner, Planes planes) const {
  const Image<const float> image = input_.at<const float>(frame, corner.image);
  const auto& [down, across] = form_.window;
  const int64_t top = corner.y * down.stride - down.pad_before;
  const int64_t left = corner.x - across.pad_before;
  if (form_.is_square()) {
    routines_->winograd_input({image, top, left, channels_}, planes.first, planes.stride);
    return;
  }
  const int64_t spacing = across.dilation;
  const auto pixels_before = [&](int64_t distance) {
    if (distance > (winograd_line_inputs - 1) * spacing) return int64_t{winograd_line_inputs};
    return distance <= 0 ? 0 : ceil_div(distance, spacing);
  };
  for (int64_t row = 0; row < down.size; ++row) {
    const int64_t y = top + row * down.dilation;
    for (int64_t tap = 0; tap < across.size;
         tap += form_.part_taps, planes.first += part_floats()) {
      const int64_t x = left + tap * spacing;
      LineSite site{nullptr, spacing * image.pixel_stride, pixels_before(-x), 0, channels_};
      if (y >= 0 && y < image.height) site.last = pixels_before(image.width - x);
      if (site.first < site.last) site.pixels = image.at(y, x + site.first * spacing);
      lines_.input(site, planes.first, planes.stride);
    }
  }
}

void WinogradTiles::transform_weights(const Weights& weights, int first_plane,
                                      Planes planes) const {
  const auto& [panel, width, part, channels] = weights;
  const float* first = panel + channels.first * width;
  const int64_t tap_floats = channels_ * width;
  const int64_t count = channels.size() * width;
  if (form_.is_square()) {
    routines_->winograd_weights(first, tap_floats, count, first_plane / winograd_inputs,
                                planes.first, planes.stride);
    return;
  }
  const int64_t column = part % form_.parts_across() * form_.part_taps;
  lines_.weights({first + tap_at(part / form_.parts_across(), column) * tap_floats,
                  tap_at(0, 1) * tap_floats, form_.window[1].size - column, count},
                 planes.first, planes.stride);
}

void WinogradTiles::store(const Frame& frame, const Corner& corner, Planes sums, Range features,
                          const float* panel, const Finish& finish) const {
  const Image<float> image = output_.at<float>(frame, corner.image, features.first);
  const Finish own = finish.from(features.first, output_.offset(corner.image) + features.first);
  const auto for_each_pixel = [&](const auto& visit) {
    const int64_t spacing = form_.window[1].dilation;
    const int64_t bottom = std::min(corner.y + form_.tile_height(), image.height);
    const int64_t right = std::min(corner.x + form_.tile_width() * spacing, image.width);
    for (int64_t y = corner.y; y < bottom; ++y) {
      for (int64_t x = corner.x; x < right; x += spacing) visit(y, x);
    }
  };
  std::array<int64_t, size_t{winograd_outputs} * winograd_outputs> offsets{};
  RowSet pixels{image.data, offsets.data(), 0, features.size()};
  for_each_pixel(
      [&](int64_t y, int64_t x) { offsets[pixels.rows++] = image.at(y, x) - image.data; });

  const bool is_finite = form_.is_square() ? routines_->winograd_output(
                                                 sums.first, sums.stride,
                                                 {image, corner.y, corner.x, features.size()}, own)
                                           : lines_.output(sums.first, sums.stride, pixels, own);
  // The transforms spread an infinity or a NaN over the tile, to outputs that never saw it.
  if (!is_finite) {
    const int64_t* offset = offsets.data();
    for_each_pixel([&](int64_t y, int64_t x) {
      convolve_pixel(input_.at<const float>(frame, corner.image), y, x, panel,
                     {.c = {image.data, offset++, 1, features.size()}, .finish = own});
    });
  }
  activate(own, pixels);
}

void WinogradTiles::convolve_pixel(const Image<const float>& input, int64_t y, int64_t x,
                                   const float* panel, PanelProduct product) const {
  const auto& [down, across] = form_.window;
  const int64_t start = 0;
  const Run run{0, channels_};
  const Finish finish = std::exchange(product.finish, {});
  product.a_rows = &start;
  product.runs = {&run, 1};
  for (int64_t row = 0; row < down.size; ++row) {
    for (int64_t column = 0; column < across.size; ++column) {
      const int64_t from_y = y * down.stride - down.pad_before + row * down.dilation;
      const int64_t from_x = x - across.pad_before + column * across.dilation;
      product.a = input.contains(from_y, from_x) ? input.at(from_y, from_x) : zero_pixel_.data();
      product.b =
          panel + tap_at(row, column) * channels_ * round_up(product.c.columns, routines_->lanes);
      if (row + 1 == down.size && column + 1 == across.size) product.finish = finish;
      routines_->multiply(product);
      product.accumulates = true;
    }
  }
}

}  // namespace tercel::cpu
