// Operators on strings.

#include <algorithm>
#include <unordered_set>

#include "core/shapes.h"
#include "core/strings.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "formats/onnx/operators/lists.h"
#include "formats/onnx/operators/text_ngrams.h"
#include "ops/kernel.h"
#include "ops/strings.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

Tensor concatenate_strings(const Call& call) {
  call.run_each_time();
  const Shape shape = broadcast_shapes(call.input(0).shape(), call.input(1).shape());
  std::vector<std::string> joined = call.compute(broadcast_to(call.input(0), shape)).to_strings();
  const Array ends = call.compute(broadcast_to(call.input(1), shape));
  const Charge charge = charge_for_copying(ends);
  for (size_t i = 0; const Text end : ends.values<const Text>()) joined[i++] += end.view();
  return call.result(Array::of_strings(shape, std::move(joined)));
}

std::vector<Tensor> split_strings(const Call& call) {
  call.run_each_time();
  const Array x = call.compute(call.input(0));
  const auto delimiter = call.attribute<std::string>("delimiter", "");
  const int64_t most_cuts = call.integer("maxsplit", -1);
  std::vector<ops::Pieces> rows;
  Integers counts;
  for (const Text text : x.values<const Text>()) {
    rows.push_back(ops::split_text(text.view(), delimiter, most_cuts));
    counts.push_back(std::ssize(rows.back()));
  }
  return {call.result(ops::padded_rows(x.shape(), rows, "")),
          call.result(Array::of(x.shape(), counts))};
}

class Normalizer {
 public:
  explicit Normalizer(const Call& call)
      : is_case_sensitive_(flag(call, "is_case_sensitive")),
        change_(choice<std::optional<ops::LetterCase>>(
            call, "case_change_action",
            {{"NONE", {}}, {"LOWER", ops::LetterCase::lower}, {"UPPER", ops::LetterCase::upper}})) {
    // These languages alone pair their letters differently: i with İ, and ı with I.
    const auto locale = call.attribute<std::string>("locale", "");
    const std::string language = locale.substr(0, locale.find_first_of("_-."));
    if (language == "tr" || language == "az") {
      fail(ErrorCode::unsupported, "the locale {:?} is not supported", locale);
    }
    for (const std::string& word : list_or_empty<Strings>(call, "stopwords")) {
      stop_words_.insert(comparable(word));
    }
  }

  bool keeps(std::string_view word) const {
    return stop_words_.empty() || !stop_words_.contains(comparable(word));
  }

  std::string changed(std::string_view word) const {
    return change_ ? ops::in_case(word, *change_) : std::string(word);
  }

 private:
  std::string comparable(std::string_view word) const {
    return is_case_sensitive_ ? std::string(word) : ops::in_case(word, ops::LetterCase::lower);
  }

  bool is_case_sensitive_;
  std::optional<ops::LetterCase> change_;
  std::unordered_set<std::string> stop_words_;
};

Tensor normalize_strings(const Call& call) {
  call.run_each_time();
  const Normalizer& normalizer = call.once([&] { return Normalizer(call); });
  const Array x = call.compute(call.input(0));
  Shape shape = x.shape();
  require(x.rank() == 1 || (x.rank() == 2 && shape[0] == 1), "{} is not one row of words", shape);
  const Charge charge = charge_for_copying(x);
  std::vector<std::string> words;
  for (const Text word : x.values<const Text>()) {
    if (normalizer.keeps(word.view())) words.push_back(normalizer.changed(word.view()));
  }
  if (words.empty()) words.emplace_back();
  shape[x.rank() - 1] = std::ssize(words);
  return call.result(Array::of_strings(shape, std::move(words)));
}

Tensor match_strings(const Call& call) {
  const ops::Kernel& kernel = call.once([&] {
    const ops::Pattern pattern(call.attribute<std::string>("pattern", ""));
    return ops::row_kernel("match", [pattern](std::span<const Array> in, const Array& out, int) {
      std::ranges::transform(in[0].values<const Text>(), out.values<bool>().begin(),
                             [&](Text text) { return pattern.matches_all_of(text.view()); });
    });
  });
  const Tensor& x = call.input(0);
  require(x.dtype() == DType::string, "a pattern matches strings, not {}", x.dtype());
  return apply_kernel(kernel, {x}, DType::boolean, x.shape());
}

}  // namespace

Family text_operators() {
  return {
      {"RegexFullMatch", match_strings},       {"StringConcat", concatenate_strings},
      {"StringNormalizer", normalize_strings}, {"StringSplit", split_strings},
      {"TfIdfVectorizer", count_ngrams},
  };
}

}  // namespace tercel::onnx
