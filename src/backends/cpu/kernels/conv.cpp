// A convolution is a product whose rows are the output's pixels. Each row reads its taps in place,
// as runs of channels, so nothing is unfolded.
//
// Taps that fall outside the image are dealt with in whichever way is cheaper: the input is copied
// with its padding, or the output is cut into regions that each leave the same taps out.

#include <algorithm>
#include <bit>

#include "backends/cpu/kernels/images.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/product.h"

namespace tercel::cpu {
namespace {

/// Along one axis: some outputs, and the taps that all of them have inside the input.
struct Span {
  Range outputs;
  Range taps;
};

using Region = PerAxis<Span, max_spatial_rank>;

std::vector<Span> spans_along(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  const auto taps_of = [&](int64_t out) {
    const int64_t start = out * axis.stride - axis.pad_before;
    const auto taps_before = [&](int64_t position) {
      return std::min(ceil_div(std::max<int64_t>(position - start, 0), axis.dilation), axis.size);
    };
    return Range{taps_before(0), taps_before(inputs)};
  };
  std::vector<Span> spans;
  for (int64_t first = 0; first < outputs; first = spans.back().outputs.last) {
    // By bisection, since an image that no memory can hold is planned before it is refused.
    const Range taps = taps_of(first);
    int64_t last = first + 1;
    for (int64_t step = std::bit_floor<uint64_t>(outputs - first); step > 0; step /= 2) {
      if (step <= outputs - last && taps_of(last + step - 1) == taps) last += step;
    }
    spans.push_back({{first, last}, taps});
  }
  return spans;
}

/// The regions, if they are cheaper than padding.
std::vector<Region> regions_of(const PlanBuilder& builder, const Tensor& conv) {
  constexpr size_t most_regions = 27;
  const Tensor& input = input_of(conv);
  if (!is<kind::Conv>(conv) || !builder.view(input).layout.is_contiguous_along(1)) return {};
  const Window& window = as_conv(conv)->window;
  if (std::ranges::all_of(
          window, [](const WindowAxis& axis) { return axis.pad_before + axis.pad_after == 0; }))
    return {};
  std::vector<Region> regions{{}};
  auto padded_size = static_cast<double>(input.extent(0) * input.extent(1));
  for (int i = 0; i < window.size(); ++i) {
    padded_size *=
        static_cast<double>(window[i].pad_before + input.extent(i + 2) + window[i].pad_after);
    std::vector<Region> finer;
    for (const Span& span : spans_along(window[i], input.extent(i + 2), conv.extent(i + 2))) {
      if (span.taps.size() == 0 || finer.size() >= most_regions) return {};
      for (Region region : regions) {
        region.push_back(span);
        finer.push_back(region);
      }
    }
    regions = std::move(finer);
  }

  // Padding is the only way to bfloat16, which doubles the rate.
  const double padded_rate = builder.multiplies_bf16() ? 32 : 16;
  // In cycles: 16 multiply-adds in each, a copy at two elements, and a kernel to start for each
  // region, whose weights take as long to read as a few more rows would to multiply.
  const auto tap_weights =
      static_cast<double>(input_of(conv, 1).extent(0) * input_of(conv, 1).extent(1));
  const auto pixels = static_cast<double>(conv.size()) / static_cast<double>(conv.extent(1));
  double saving =
      pixels * static_cast<double>(input_of(conv, 1).size()) / padded_rate + padded_size / 2;
  for (const Region& region : regions) {
    auto rows = static_cast<double>(conv.extent(0));
    double weights = tap_weights;
    for (const Span& span : region) {
      rows *= static_cast<double>(span.outputs.size());
      weights *= static_cast<double>(span.taps.size());
    }
    saving -= (&region == regions.data() ? 0 : 10'000 + weights / 2) + rows * weights / 16;
  }
  return saving > 0 ? regions : std::vector<Region>();
}

/// Lists the region's taps in the order of the weights, with neighbours in memory joined.
void add_runs(Product& product, const Window& window, const Region& region, int64_t channels) {
  Shape counts;
  Shape sizes;
  Strides input_strides;
  for (int i = 0; i < window.size(); ++i) {
    counts.push_back(region[i].taps.size());
    sizes.push_back(window[i].size);
    input_strides.push_back(window[i].dilation * product.a.layout.strides[i + 2]);
  }
  const Strides tap_strides = row_major_strides(sizes);
  int64_t first_tap = 0;
  for (int i = 0; i < window.size(); ++i) first_tap += region[i].taps.first * tap_strides[i];

  std::vector<Run>& runs = product.runs;
  for (int64_t tap = 0; tap < element_count(counts); ++tap) {
    const int64_t offset = offset_of(tap, counts, input_strides);
    const int64_t row = (first_tap + offset_of(tap, counts, tap_strides)) * channels;
    if (runs.empty() || runs.back().offset + runs.back().length != offset ||
        runs.back().b_row + runs.back().length != row) {
      runs.push_back({offset, 0, row});
    }
    runs.back().length += channels;
  }
}

void lower_direct(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  auto [window, groups] = *as_conv(x);
  std::vector<Region> regions = regions_of(builder, x);
  const View input = regions.empty() ? padded_input(builder, x, window) : builder.view(input_of(x));
  if (regions.empty()) {
    regions.emplace_back();
    for (int i = 0; i < window.size(); ++i)
      regions[0].push_back({{0, x.extent(i + 2)}, {0, window[i].size}});
  }
  const View output = image_result(builder, group);
  const int64_t channels = input_of(x, 1).extent(1);
  const int64_t outputs = x.extent(1) / groups;

  for (const Region& region : regions) {
    Product product{.a = input,
                    .b = conv_matrices(builder, x),
                    .b_batch_rank = 1,
                    .c = output,
                    .batch = {groups},
                    .a_batch_strides = {channels},
                    .b_batch_strides = {1},
                    .c_batch_stride = outputs,
                    .feature_batch_stride = outputs};
    product.a_rows = Layout{x.shape(), input.layout.strides}.sliced(1, 0, 1);
    product.c_rows = Layout{x.shape(), output.layout.strides}.sliced(1, 0, 1);
    for (int i = 0; i < window.size(); ++i) {
      const auto [pixels, taps] = region[i];
      const int64_t corner =
          pixels.first * window[i].stride - window[i].pad_before + taps.first * window[i].dilation;
      product.a_rows = product.a_rows.sliced(i + 2, corner, pixels.size(), window[i].stride);
      product.c_rows = product.c_rows.sliced(i + 2, pixels.first, pixels.size());
    }
    add_runs(product, window, region, channels);
    emit_product(builder, "conv", product, group, channels_last(x.rank()));
  }
}

}  // namespace

void lower_conv(PlanBuilder& builder, const Group& group) {
  if (is_depthwise(group.anchor()) || has_narrow_groups(group.anchor(), builder.routines())) {
    lower_depthwise(builder, group, nullptr);
  } else if (!lower_winograd(builder, group)) {
    lower_direct(builder, group);
  }
}

}  // namespace tercel::cpu
