#include "backends/cpu/kernels/winograd_form.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/packing.h"

namespace tercel::cpu {
namespace {

/// Estimates, in cycles at two vector multiply-adds each.
class Costs {
 public:
  Costs(const Tensor& conv, const Routines& routines)
      : images_(conv.extent(0)),
        extents_{conv.rank() == 4 ? conv.extent(2) : 1, conv.extent(-1)},
        channels_(static_cast<double>(input_of(conv).extent(1))),
        in_vectors_(static_cast<double>(ceil_div(input_of(conv).extent(1), routines.lanes))),
        out_vectors_(static_cast<double>(ceil_div(conv.extent(1), routines.lanes))),
        serves_few_tiles_(serves_few_tiles(conv, routines)) {}

  double direct(int64_t taps) const {
    return static_cast<double>(images_ * extents_[0] * extents_[1]) * out_vectors_ * channels_ *
           static_cast<double>(taps) / 2;
  }

  double of(const WinogradForm& form) const {
    // To transform a vector of weights, and a tile's vector of inputs or of outputs.
    const double weights = form.is_square() ? 90 : 24;
    const double pixels = form.is_square() ? 150 : 36;
    const auto tiles =
        static_cast<double>(images_ * form.tiles_down(extents_[form.is_transposed ? 1 : 0]) *
                            form.tiles_across(extents_[form.is_transposed ? 0 : 1]));
    const auto parts = static_cast<double>(form.parts());
    const bool are_few = serves_few_tiles_ && form.is_square() && tiles <= most_few_tiles;
    const double products =
        are_few ? 100 * std::ceil(tiles / 4) : tiles * form.planes() / 2 + weights;
    // A short product starts and ends as slowly as 8 more channels would take.
    return parts * out_vectors_ * (channels_ + 8) * products +
           tiles * pixels * (parts * in_vectors_ + out_vectors_);
  }

 private:
  int64_t images_;
  std::array<int64_t, 2> extents_;
  double channels_;
  double in_vectors_;
  double out_vectors_;
  bool serves_few_tiles_;
};

}  // namespace

bool serves_few_tiles(const Tensor& conv, const Routines& routines) {
  return routines.winograd_products != nullptr && !is_stored_narrow(input_of(conv, 1));
}

std::optional<WinogradForm> winograd_form(const Tensor& conv, const Routines& routines,
                                          double direct_speedup) {
  const auto* attributes = as<kind::Conv>(conv);
  if (attributes == nullptr || attributes->groups != 1 || attributes->window.size() > 2) return {};
  const auto [down, across] = planar(attributes->window);
  const Costs costs(conv, routines);
  std::optional<WinogradForm> best;
  double least = costs.direct(down.size * across.size) / direct_speedup;
  const auto consider = [&](const WinogradForm& form, double cost) {
    if (cost >= least) return;
    best = form;
    least = cost;
  };

  const auto suits_square = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (const WinogradForm square{false, {down, across}};
      std::ranges::all_of(square.window, suits_square)) {
    consider(square, costs.of(square));
  }
  for (WinogradForm line :
       {WinogradForm{false, {down, across}}, WinogradForm{true, {across, down}}}) {
    if (line.window[1].stride != 1) continue;
    const int64_t most = std::min<int64_t>(line.window[1].size, most_line_taps);
    for (line.part_taps = least_line_taps; line.part_taps <= most; ++line.part_taps)
      consider(line, costs.of(line));
  }
  return best;
}

}  // namespace tercel::cpu
