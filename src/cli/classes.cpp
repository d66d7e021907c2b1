#include "cli/classes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "cli/table.h"
#include "cli/text.h"

namespace tercel::cli {
namespace {

using Row = std::span<double>;

bool is_distribution(Row row, DType dtype) {
  // bfloat16 keeps eight bits of each term.
  const double tolerance = size_of(dtype) == 2 ? 1e-2 : 1e-4;
  return is_float(dtype) && std::ranges::all_of(row, [](double score) { return score >= 0; }) &&
         std::abs(std::reduce(row.begin(), row.end()) - 1) <= tolerance;
}

void apply_softmax(Row row) {
  const double greatest = std::ranges::max(row);
  for (double& score : row) score = std::exp(score - greatest);
  const double sum = std::reduce(row.begin(), row.end());
  for (double& score : row) score /= sum;
}

/// Best first, and ties in the order of the classes. A NaN leads, so that it is seen.
std::vector<size_t> top_classes(Row row, size_t count) {
  std::vector<size_t> classes(row.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater(), [&](size_t index) {
    const bool nan = std::isnan(row[index]);
    return std::pair(nan, nan ? 0 : row[index]);
  });
  classes.resize(std::min(count, classes.size()));
  return classes;
}

}  // namespace

bool holds_scores(const Array& output, int64_t classes) {
  Shape shape = output.shape();
  while (shape.size() > 1 && shape.back() == 1 && classes != 1) shape.pop_back();
  // Bytes are quantized scores. Wider integers are more likely the chosen classes of a batch.
  const bool quantized = output.dtype() == DType::i8 || output.dtype() == DType::u8;
  return (is_float(output.dtype()) || quantized) && !shape.empty() && shape.back() == classes;
}

void print_top_classes(const Array& output, std::span<const std::string> labels, int top,
                       bool softmax) {
  std::vector<double> scores = output.to_doubles();
  std::vector<Row> rows;
  for (size_t start = 0; start < scores.size(); start += labels.size()) {
    rows.push_back(Row(scores).subspan(start, labels.size()));
  }
  bool probabilities =
      std::ranges::all_of(rows, [&](Row row) { return is_distribution(row, output.dtype()); });
  // Quantized scores have lost the scale that a softmax would need.
  if (softmax && !probabilities && is_float(output.dtype())) {
    std::ranges::for_each(rows, apply_softmax);
    probabilities = true;
  }

  Table table(">>><");
  const bool several = rows.size() > 1;
  table.add({several ? "  row" : "", probabilities ? "probability" : "score", "class", "label"});
  for (size_t position = 0; position < rows.size(); ++position) {
    const Row row = rows[position];
    for (const size_t index : top_classes(row, top)) {
      table.add({several ? std::to_string(position) : "",
                 probabilities ? percent_text(row[index]) : fmt::format("{:.6g}", row[index]),
                 std::to_string(index), labels[index]});
    }
  }
  table.print();
}

}  // namespace tercel::cli
