// Strings, and tables to look them or integers up in.

#include <algorithm>
#include <array>
#include <numeric>

#include "core/strings.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/casts.h"
#include "ops/indexing.h"
#include "ops/strings.h"
#include "ops/vocabulary.h"

namespace tercel::tensorflow {
namespace {

/// The operation that fills a table stands for it.
LazyValues table_of(const Call& call) {
  require(call.input(1).rank() == 1 && call.input(1).shape() == call.input(2).shape(),
          "a table needs one value for each key");
  return {LazyMap{call.input(1), call.input(2)}};
}

Tensor look_up(const Call& call) {
  const auto& [keys, values] = map_in(call.value(0));
  struct Index {
    Fingerprint keys;
    ops::Vocabulary vocabulary;
  };
  const auto make = [&, &keys = keys] {
    return Index{identity_of(keys), ops::Vocabulary(call.compute(keys))};
  };
  // As a rule, a step sees one table only.
  const Index& kept = call.once(make);
  const Tensor positions =
      (kept.keys == identity_of(keys) ? kept : make()).vocabulary.positions(call.input(1));
  return take(pad(values, {0}, {1}, scalar_input(call, 2)), positions, 0);
}

Tensor table_size(const Call& call) {
  return scalar(DType::i64, static_cast<double>(map_in(call.value(0)).keys.size()));
}

template <class Change>
Tensor change_each(const Call& call, const Change& change) {
  call.run_each_time();
  const Array x = call.compute(call.input(0));
  const Charge charge = charge_for_copying(x);
  std::vector<std::string> changed;
  for (const Text text : x.values<const Text>()) changed.emplace_back(change(text.view()));
  return call.result(Array::of_strings(x.shape(), std::move(changed)));
}

template <ops::LetterCase wanted>
Tensor change_case(const Call& call) {
  const bool is_unicode = choice<bool>(call, "encoding", {{"", false}, {"utf-8", true}});
  return change_each(call, [&](std::string_view text) {
    return is_unicode ? ops::in_case(text, wanted) : ops::in_ascii_case(text, wanted);
  });
}

Tensor strip(const Call& call) {
  return change_each(call, [](std::string_view text) {
    text = text.substr(0, text.find_last_not_of(ops::blanks) + 1);
    return text.substr(text.empty() ? 0 : text.find_first_not_of(ops::blanks));
  });
}

Tensor replace(const Call& call) {
  const auto& pattern =
      call.once([&] { return ops::Pattern(call.attribute<std::string>("pattern"), false); });
  return change_each(call, [&](std::string_view text) {
    return pattern.replaced(text, call.attribute<std::string>("rewrite"),
                            flag(call, "replace_global", true));
  });
}

Tensor parse(const Call& call) {
  return ops::parse_numbers(call.input(0), type_attribute(call, "out_type", DType::f32));
}

/// Gives a sparse matrix: its points, its elements and its shape.
std::vector<Tensor> split(const Call& call) {
  call.run_each_time();
  const Array texts = call.compute(call.input(0));
  const std::string delimiter = call.compute(scalar_input(call, 1)).to_strings()[0];
  const int64_t most_cuts = call.integer("maxsplit", -1);
  Integers points;
  std::vector<std::string> words;
  Integers shape{0, 0};
  for (const Text text : texts.values<const Text>()) {
    const ops::Pieces pieces =
        ops::split_text(text.view(), delimiter, most_cuts == 0 ? -1 : most_cuts);
    for (int64_t column = 0; column < std::ssize(pieces); ++column)
      points.insert(points.end(), {shape[0], column});
    words.insert(words.end(), pieces.begin(), pieces.end());
    shape = {shape[0] + 1, std::max(shape[1], std::ssize(pieces))};
  }
  const int64_t count = std::ssize(words);
  return {call.result(Array::of({count, 2}, points)),
          call.result(Array::of_strings({count}, std::move(words))),
          call.result(Array::of({2}, shape))};
}

/// Where each row of a ragged tensor starts, and where the last ends.
Integers row_splits(const Call& call) {
  const auto& kinds = call.attribute<Strings>("row_partition_types");
  if (kinds == Strings{"ROW_SPLITS"}) return call.compute(call.input(3)).to_integers();
  if (kinds != Strings{"FIRST_DIM_SIZE", "VALUE_ROWIDS"})
    fail(ErrorCode::unsupported, "Tercel has it for one ragged axis only");
  const Tensor rows =
      iota(element_count({call.compute(scalar_input(call, 3)).to_integers()[0]}) + 1);
  return call.compute(ops::search_sorted(cast(call.input(4), DType::i64), rows, false))
      .to_integers();
}

Tensor ragged_to_dense(const Call& call) {
  const Tensor& values = call.input(1);
  const Integers splits = row_splits(call);
  const int64_t count = values.extent(0);
  require(
      !splits.empty() && splits[0] >= 0 && splits.back() <= count && std::ranges::is_sorted(splits),
      "its rows do not fit its values");
  Shape shape{std::ssize(splits) - 1, 0};
  for (int64_t row = 0; row < shape[0]; ++row)
    shape[1] = std::max(shape[1], splits[row + 1] - splits[row]);
  const Integers wanted = call.input(0).rank() > 0 ? call.integers(0) : Integers();
  for (int axis = 0; axis < 2 && axis < std::ssize(wanted); ++axis)
    shape[axis] = wanted[axis] < 0 ? shape[axis] : wanted[axis];

  // A row past the values stands for the gaps.
  const Array picks = Array::uninitialized(DType::i64, shape);
  std::ranges::fill(picks.values<int64_t>(), count);
  for (int64_t row = 0; row < std::min(shape[0], std::ssize(splits) - 1); ++row) {
    const auto line = picks.values<int64_t>().subspan(
        row * shape[1], std::min(shape[1], splits[row + 1] - splits[row]));
    std::iota(line.begin(), line.end(), splits[row]);
  }
  Shape gap = values.shape();
  gap[0] = 1;
  return take(concat(std::array{values, broadcast_to(call.input(2), gap)}, 0), call.result(picks),
              0);
}

}  // namespace

Family text_operators() {
  return {
      {"InitializeTableV2", table_of},
      {"LookupTableFindV2", look_up},
      {"LookupTableImportV2", table_of},
      {"LookupTableSizeV2", table_size},
      {"RaggedTensorToTensor", ragged_to_dense},
      {"StaticRegexReplace", replace},
      {"StringLower", change_case<ops::LetterCase::lower>},
      {"StringSplitV2", split},
      {"StringStrip", strip},
      {"StringToNumber", parse},
      {"StringUpper", change_case<ops::LetterCase::upper>},
  };
}

}  // namespace tercel::tensorflow
