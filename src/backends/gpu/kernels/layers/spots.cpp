#include "backends/gpu/kernels/layers/spots.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tercel::gpu {
namespace {

using fmt::format;

// Without a sign, since an offset far in the padding may wrap.
void define_type(Step& step, int rank) {
  step.add_helpers(format("typedef struct {{ Unsigned offset{}; }} Spot;\n",
                          rank > 0 ? format(", at[{}]", rank) : ""));
  step.define("offset", "(Index)(place.offset + tap.offset)");
}

std::string spot(std::string offset, const std::vector<std::string>& positions) {
  for (size_t i = 0; i < positions.size(); ++i)
    offset += format(" + {} * pitch{}", positions[i], i);
  return format("{{{}, {{{}}}}}", offset, fmt::join(positions, ", "));
}

}  // namespace

void define_spots(Step& step, const Layout& images, const Window& window, const Shape& places) {
  const int rank = window.size();
  define_type(step, rank);
  // The commonest windows are worth kernels of their own, with their loops unrolled.
  const bool is_common =
      rank == 2 && window[0].size == window[1].size && (window[0].size == 3 || window[0].size == 5);
  // A padded extent decides how wide an `Index` is, as a size does.
  int64_t widest = 0;
  for (int i = 0; i < rank; ++i)
    widest = std::max(widest, (places[i] - 1) * window[i].stride + window[i].reach());
  step.number(widest);
  std::vector<std::string> origins(rank);
  std::vector<std::string> shifts(rank);
  std::vector<std::string> counted_shifts(rank);
  std::vector<std::string> tests(rank);
  std::string loops;
  std::string row = "row";
  std::string tap = "tap_index";
  for (int i = rank - 1; i >= 0; --i) {
    const auto declare = [&](const char* name, int64_t value) {
      step.number(value, format("{}{}", name, i));
    };
    declare("extent", images.shape[i + 1]);
    declare("pitch", images.strides[i + 1]);
    declare("places", places[i]);
    declare("stride", window[i].stride);
    declare("dilation", window[i].dilation);
    declare("before", window[i].pad_before);
    if (is_common) {
      step.add_helpers(format("#define size{} {}\n", i, window[i].size));
    } else {
      declare("size", window[i].size);
    }
    origins[i] = format("((Unsigned)rest({0}, places{1}) * stride{1} - before{1})", row, i);
    shifts[i] =
        format("(Unsigned){} * dilation{}", i > 0 ? format("rest({}, size{})", tap, i) : tap, i);
    counted_shifts[i] = format("(Unsigned)tap{0} * dilation{0}", i);
    tests[i] = format("(place.at[{0}] + tap.at[{0}] < (Unsigned)extent{0})", i);
    loops.insert(
        0, format(fmt::runtime(is_common ? "EACH(tap{0}, size{0}) "
                                         : "for (Index tap{0} = 0; tap{0} < size{0}; ++tap{0}) "),
                  i));
    row = format("quotient({}, places{})", row, i);
    tap = format("quotient({}, size{})", tap, i);
  }
  step.define("place",
              spot(format("(Unsigned){} * {}", row, step.number(images.strides[0])), origins));
  step.define("tap", spot("0", shifts));
  step.define("counted_tap", spot("0", counted_shifts));
  step.define("each_tap", loops);
  step.define("is_inside", format("({})", fmt::join(tests, " & ")));
}

void define_spots(Step& step, const Layout& rows) {
  define_type(step, 0);
  step.define("place", format("{{(Unsigned){}}}", step.offset(rows, "row")));
  step.define("tap", "{0}");
  step.define("is_inside", "1");
}

Axes place_axes(int rank) {
  Axes axes = axis_range(0, rank);
  axes.erase(1);
  return axes;
}

}  // namespace tercel::gpu
