#include "formats/pytorch/operators/rows.h"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "formats/pytorch/import.h"

namespace tercel::pytorch {
namespace {

struct Family {
  std::string_view title;
  Rows (*rows)();
};

constexpr auto families = std::to_array<Family>({
    // These two come first, since they overload others' names for other types.
    {"Complex numbers", complex_rows},
    {"Python's values", python_rows},
    {"Activations", activation_rows},
    {"Arithmetic", arithmetic_rows},
    {"Attention", attention_rows},
    {"Convolutions", convolution_rows},
    {"Creation", creation_rows},
    {"Functions", function_rows},
    {"Indexing", indexing_rows},
    {"Normalization", normalization_rows},
    {"Pooling", pooling_rows},
    {"Products", product_rows},
    {"Quantization", quantization_rows},
    {"Rearrangement", rearrangement_rows},
    {"Recurrent layers", recurrent_rows},
    {"Reductions", reduction_rows},
    {"Resampling", resampling_rows},
    {"Scatters", scatter_rows},
    {"Sorting", sorting_rows},
    {"Views", view_rows},
});

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(", ", start), text.size());
    if (end > start) words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

Overload parsed(const Row& row) {
  Overload overload{row};
  for (const std::string_view word : words_of(row.parameters)) {
    if (word == "*") {
      overload.most_by_position = overload.parameters.size();
      continue;
    }
    const size_t colon = word.find(':');
    overload.parameters.push_back(
        {word.substr(0, colon), colon != std::string_view::npos ? word.substr(colon + 1) : ""});
  }
  overload.most_by_position = std::min(overload.most_by_position, overload.parameters.size());
  return overload;
}

}  // namespace

size_t Overload::position_of(std::string_view name) const {
  return std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
}

std::span<const Overload> overloads_of(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::vector<Overload>> by_name;
    for (const Family& family : families) {
      for (const Row& row : family.rows()) {
        for (const std::string_view each : words_of(row.names))
          by_name[each].push_back(parsed(row));
      }
    }
    return by_name;
  }();
  const auto found = table.find(name);
  return found != table.end() ? found->second : std::span<const Overload>();
}

std::vector<OperatorInfo> operators() {
  std::vector<OperatorInfo> all;
  for (const Family& family : families) {
    std::set<std::string_view> names;
    for (const Row& row : family.rows()) {
      for (const std::string_view name : words_of(row.names)) names.insert(name);
    }
    for (const std::string_view name : names) {
      const size_t start = name.find('.') + 1;
      all.push_back({std::string(name.substr(0, std::max<size_t>(start, 1) - 1)),
                     std::string(family.title), std::string(name.substr(start))});
    }
  }
  return all;
}

}  // namespace tercel::pytorch
