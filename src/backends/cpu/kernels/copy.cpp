// Kernels that only move elements into place.

#include "backends/cpu/kernels/copy.h"

#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/strided_copy.h"
#include "backends/cpu/split.h"

namespace tercel::cpu {
namespace {

/// One kernel made of several copies.
class Copies {
 public:
  explicit Copies(PlanBuilder& builder) : builder_(builder), step_(builder) {}

  /// A source with no buffer is zeros.
  void add(const View& from, const View& to) {
    if (element_count(to.layout.shape) == 0) return;
    bands_.back().push_back(
        {step_.read(from), step_.write(to),
         StridedCopy(from.layout, to.layout, size_of(to.dtype), builder_.routines())});
  }

  /// If there are several bands, each is one thread's task. Otherwise the threads share each copy.
  void start_band() {
    if (!bands_.back().empty()) bands_.emplace_back();
  }

  void emit(std::string_view name) {
    step_.emit(name, 0,
               [bands = std::move(bands_), threads = builder_.threads()](const Frame& frame) {
                 static constexpr int64_t zero = 0;
                 parallel_for(threads, std::ssize(bands), [&](int64_t band, int) {
                   for (const auto& [from, to, copy] : bands[band]) {
                     const void* source = frame.at<const void>(from);
                     copy.run(source != nullptr ? source : &zero, frame.at<void>(to),
                              bands.size() > 1 ? 1 : threads);
                   }
                 });
               });
  }

 private:
  struct Copy {
    Place from;
    Place to;
    StridedCopy copy;
  };

  PlanBuilder& builder_;
  Step step_;
  std::vector<std::vector<Copy>> bands_{1};
};

void add_pad(Copies& copies, const View& from, const View& to, const Shape& before,
             const View& filler) {
  const auto fill = [&](const Layout& region) {
    copies.add(filler.with(filler.layout.broadcast(region.shape)), to.with(region));
  };
  Layout inner = to.layout;
  for (const int axis : to.layout.order()) {
    const int64_t end = before[axis] + from.layout.shape[axis];
    fill(inner.sliced(axis, 0, before[axis]));
    fill(inner.sliced(axis, end, inner.shape[axis] - end));
    inner = inner.sliced(axis, before[axis], from.layout.shape[axis]);
  }
  copies.add(from, to.with(inner));
}

bool is_same(const View& a, const View& b) {
  return a.buffer == b.buffer && a.layout.fields() == b.layout.fields();
}

/// Whether `part` is a concatenation that is done within the one that takes it, and so lies
/// nowhere.
bool is_nested(const PlanBuilder& builder, const Tensor& part) {
  return builder.view(part).buffer < 0;
}

/// The view that is the concatenation, if its parts lie side by side already.
std::optional<View> span_of_parts(const PlanBuilder& builder, const Tensor& x) {
  const int axis = as<kind::Concat>(x)->axis;
  View whole = builder.view(input_of(x));
  whole.layout.shape = x.shape();
  for (int64_t start = 0; const Tensor& part : inputs_of(x)) {
    if (!is_same(builder.view(part),
                 whole.with(whole.layout.sliced(axis, start, part.extent(axis)))))
      return std::nullopt;
    start += part.extent(axis);
  }
  return whole;
}

/// That of the largest part. A new axis goes just inside the one before it, with which it is
/// likely to be merged.
Axes concat_order(const PlanBuilder& builder, const Tensor& x) {
  const Tensor& largest = *std::ranges::max_element(inputs_of(x), {}, &Tensor::size);
  Axes order = is_nested(builder, largest) ? concat_order(builder, largest)
                                           : builder.view(largest).layout.order();
  const int axis = as<kind::Concat>(x)->axis;
  int before = axis;
  while (before > 0 && largest.extent(before) == 1) --before;
  if (before == axis) return order;
  const auto position = [&](int wanted) {
    return static_cast<int>(std::ranges::find(order, wanted) - order.begin());
  };
  order.erase(position(axis));
  order.insert(position(before) + 1, axis);
  return order;
}

void add_parts(Copies& copies, const PlanBuilder& builder, const Tensor& x, const View& whole) {
  const int axis = as<kind::Concat>(x)->axis;
  for (int64_t start = 0; const Tensor& part : inputs_of(x)) {
    const View place = whole.with(whole.layout.sliced(axis, start, part.extent(axis)));
    if (is_nested(builder, part)) {
      add_parts(copies, builder, part, place);
    } else if (!is_same(builder.view(part), place)) {
      copies.add(builder.view(part), place);
    }
    start += part.extent(axis);
  }
}

}  // namespace

void emit_copy(PlanBuilder& builder, const View& from, const View& to) {
  Copies copies(builder);
  copies.add(from, to);
  copies.emit("copy");
}

// In bands of rows, as the layers around it divide them, so that each core stays with its own
// lines.
void emit_pad(PlanBuilder& builder, const View& from, const View& to, const Shape& before,
              const View& filler) {
  constexpr int64_t least_band = 2048;
  const Axes order = to.layout.order();
  const int* axis = std::ranges::find_if(order, [&](int a) { return to.layout.shape[a] > 1; });
  const int64_t bands =
      std::min<int64_t>(builder.threads(), element_count(to.layout.shape) / least_band);
  Copies copies(builder);
  if (bands < 2 || to.layout.shape[*axis] < bands) {
    add_pad(copies, from, to, before, filler);
  } else {
    for (int64_t band = 0; band < bands; ++band) {
      const Range rows = part_of(to.layout.shape[*axis], bands, band);
      const auto in_source = [&](int64_t row) {
        return std::clamp<int64_t>(row - before[*axis], 0, from.layout.shape[*axis]);
      };
      const Range taken{in_source(rows.first), in_source(rows.last)};
      Shape own_before = before;
      own_before[*axis] = std::clamp<int64_t>(before[*axis] - rows.first, 0, rows.size());
      copies.start_band();
      add_pad(copies, from.with(from.layout.sliced(*axis, taken.first, taken.size())),
              to.with(to.layout.sliced(*axis, rows.first, rows.size())), own_before, filler);
    }
  }
  copies.emit("pad");
}

void lower_pad(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const View& from = builder.view(input_of(x));
  emit_pad(builder, from, builder.result(x, from.layout.order()), as<kind::Pad>(x)->before,
           builder.view(input_of(x, 1)));
}

void lower_concat(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  // In a DenseNet, a part that was computed elsewhere is then copied once and not for each layer.
  if (group.nodes.size() == 1 && builder.lies_in_a_later_join(x)) {
    for (const Tensor& part : inputs_of(x)) {
      const View elsewhere = builder.view(part);
      const View home = builder.joined_result(part);
      if (!is_same(elsewhere, home)) emit_copy(builder, elsewhere, home);
    }
  }
  if (const auto spanning = group.nodes.size() == 1 ? span_of_parts(builder, x) : std::nullopt) {
    builder.bind(x, *spanning);
    return;
  }
  const View whole = builder.has_joined_parts(x) ? builder.joined_result(x)
                                                 : builder.result(x, concat_order(builder, x));
  Copies copies(builder);
  add_parts(copies, builder, x, whole);
  copies.emit("concat");
}

}  // namespace tercel::cpu
