// The first elements of each line in sorted order, without sorting the others.

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/lines.h"
#include "backends/cpu/kernels/merges.h"
#include "core/elements.h"
#include "core/ranking.h"

namespace tercel::cpu {
namespace {

struct Selection {
  int64_t length;
  int64_t count;
  bool descending;
  const Routines* routines;
  const MergeLoops* loops;  ///< That give the first element.

  /// How many ranks are held at once: the best so far, and as many again that may beat them.
  int64_t capacity() const { return std::min(length, 2 * count + 8); }

  template <class T>
  int64_t first_in(const T* line) const {
    if constexpr (std::same_as<T, float>) {
      if (descending) return routines->find_largest(line, length);
    }
    if constexpr (std::integral<T>) {
      T extreme;
      loops->reduce({line, length, 1, 1, &extreme}, 1);
      return std::find(line, line + length, extreme) - line;
    }
    const SortKey<T> flip = descending ? ~SortKey<T>{0} : 0;
    SortKey<T> least = ~SortKey<T>{0};
    int64_t position = 0;
    for (int64_t i = 0; i < length; ++i) {
      const SortKey<T> key = sort_key(line[i]) ^ flip;
      position = key < least ? i : position;
      least = std::min(key, least);
    }
    return position;
  }

  template <class T>
  void select(const void* elements, void* scratch, int64_t* positions) const {
    const auto* line = static_cast<const T*>(elements);
    if (count == 1) {
      *positions = first_in(line);
      return;
    }
    const Selection local = *this;  // which the stores below cannot change
    const std::span ranks(static_cast<Rank<T>*>(scratch), capacity());
    int64_t next = 0;
    for (; next < std::ssize(ranks); ++next)
      ranks[next] = rank_of(line[next], next, local.descending);
    size_t held = ranks.size();
    while (next < local.length) {
      select_least(ranks, local.count);
      const Rank<T> bound = ranks[local.count - 1];
      for (held = local.count; held < ranks.size() && next < local.length; ++next) {
        if constexpr (std::same_as<T, float>) {
          // About count / next of the elements beat the bound. Once they are rare, it pays to seek.
          if (next > 16 * local.count) {
            next += routines->find_beyond(line + next, local.length - next,
                                          line[position_in(bound)], local.descending);
            if (next == local.length) break;
          }
        }
        ranks[held] = rank_of(line[next], next, local.descending);
        held += static_cast<size_t>(ranks[held] < bound);
      }
    }
    sort_least(ranks.first(held), count);
    std::ranges::transform(ranks.first(count), positions, position_in<Rank<T>>);
  }
};

void emit_selection(PlanBuilder& builder, const Tensor& x, const Axes& order) {
  const auto [axis, descending] = *as<kind::ArgSort>(x);
  const Tensor& source = input_of(x);
  const Selection selection{
      source.extent(axis), x.extent(axis), descending, &builder.routines(),
      merge_loops(source.dtype(), descending ? Merge::maximum : Merge::minimum)};
  const auto select = visit_dtype(source.dtype(), []<class T>() {
    // `argsort` has widened the narrow floats.
    return &Selection::select<std::conditional_t<NarrowFloat<T>, float, T>>;
  });
  const Split split(builder.threads(), x.size() / selection.count,
                    selection.length / 4 + 40 * selection.count);
  Step step(builder);
  const Place input = step.read(builder.dense(builder.view(source), order));
  const Place output = step.write(builder.result(x, order));
  const Scratch ranks = step.scratch<std::byte>(
      selection.capacity() * 2 * std::max<int64_t>(size_of(source.dtype()), 4), split.workers);
  const int64_t line_bytes = selection.length * size_of(source.dtype());
  step.emit("sort", source.size(), [=](const Frame& frame) {
    split.run([&](Range part, int worker) {
      for (int64_t line = part.first; line < part.last; ++line) {
        (selection.*select)(frame.at<std::byte>(input) + line * line_bytes,
                            frame.at<void>(ranks, worker),
                            frame.at<int64_t>(output) + line * selection.count);
      }
    });
  });
}

/// The largest floats of lines that lie side by side, as in the planes of a segmentation.
void emit_largest_across(PlanBuilder& builder, const Tensor& x, const Axes& order, Lines lines) {
  const StripLoop strips(lines, 256, builder.threads(), 4);
  Step step(builder);
  const Place input = step.read(builder.dense(builder.view(input_of(x)), order));
  const Place output = step.write(builder.result(x, order));
  step.emit("sort", input_of(x).size(),
            [=, find = builder.routines().find_largest_in_columns](const Frame& frame) {
              strips.run([&](const Strip& strip) {
                const int64_t first = strip.block * lines.inner;
                find(frame.at(input) + first * lines.length + strip.column, lines.length,
                     lines.inner, strip.width, frame.at<int64_t>(output) + first + strip.column);
              });
            });
}

}  // namespace

void lower_argsort(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const Tensor& source = input_of(x);
  const auto [axis, descending] = *as<kind::ArgSort>(x);
  Axes order = builder.view(source).layout.order();
  const int64_t length = source.extent(axis);
  constexpr int64_t exact_in_floats = 1 << 24;
  const bool seeks_largest = x.extent(axis) == 1 && descending && source.dtype() == DType::f32 &&
                             length <= exact_in_floats;
  // Lines that would fill little of a vector are worth laying side by side.
  if (seeks_largest && length <= 8 && lines_in(order, source.shape(), {axis})->inner < 4) {
    order = with_innermost(order, {axis});
    std::ranges::rotate(order, order.end() - 1);
  }
  const Lines lines = *lines_in(order, source.shape(), {axis});
  if (length > most_ranked) {
    lower_on_reference(builder, group);
  } else if (seeks_largest && lines.inner >= 4) {
    emit_largest_across(builder, x, order, lines);
  } else {
    emit_selection(builder, x, with_innermost(order, {axis}));
  }
}

}  // namespace tercel::cpu
