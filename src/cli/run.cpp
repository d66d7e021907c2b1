#include <algorithm>
#include <cmath>

#include "cli/classes.h"
#include "cli/commands.h"
#include "cli/files/labels.h"
#include "cli/files/npz.h"
#include "cli/input_files.h"
#include "cli/text.h"
#include "core/elements.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

constexpr int64_t shown_elements = 8;

/// Integers are shown in full, which a detour through `double` would not do.
std::string element_text(const Array& array, int64_t index) {
  return visit_dtype(array.dtype(), [&]<class T>() {
    const T element = array.values<T>()[index];
    if constexpr (AnyFloat<T>) {
      return fmt::format("{:.6g}", convert<double>(element));
    } else {
      return fmt::format("{}", element);
    }
  });
}

/// The range and the mean, which leave out NaNs, and the number of those.
std::string statistics_text(const Array& array) {
  const std::vector<double> values = array.to_doubles();
  int64_t numbers = 0;
  int64_t least = 0;
  int64_t greatest = 0;
  double sum = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (std::isnan(values[i])) continue;
    if (numbers == 0 || values[i] < values[least]) least = i;
    if (numbers == 0 || values[i] > values[greatest]) greatest = i;
    sum += values[i];
    ++numbers;
  }
  std::vector<std::string> parts;
  if (numbers > 0) {
    parts = {"min " + element_text(array, least),
             fmt::format("mean {:.6g}", sum / static_cast<double>(numbers)),
             "max " + element_text(array, greatest)};
  }
  if (numbers < array.size()) parts.push_back(counted(array.size() - numbers, "NaN"));
  return listed(parts);
}

void print_summary(const Array& array) {
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(array.size(), shown_elements); ++i) {
    elements.push_back(element_text(array, i));
  }
  if (array.size() > shown_elements) elements.emplace_back("...");
  fmt::print("  [{}]\n", listed(elements));
  if (array.size() > shown_elements) fmt::print("  {}\n", statistics_text(array));
}

void expect_scores(const NamedArrays& outputs, const std::string& labels_path, int64_t labels) {
  std::vector<std::string> described;
  for (const auto& [name, array] : outputs) {
    if (holds_scores(array, labels)) return;
    described.push_back(fmt::format("\"{}\" is {}", name, type_text(array)));
  }
  fail(ErrorCode::bad_input, "{} has {}, but no output has that many scores on its last axis: {}",
       labels_path, counted(labels, "label"), listed(described));
}

}  // namespace

void run(const RunFlags& flags) {
  const Model model = load(flags.model);
  const NamedArrays inputs = read_inputs(model, flags.inputs.files, flags.inputs.picture);
  const auto labels = flags.labels ? read_labels(*flags.labels) : std::vector<std::string>();
  const NamedArrays outputs = model.prepare(flags.session).run(inputs);
  if (flags.labels) expect_scores(outputs, *flags.labels, std::ssize(labels));
  if (flags.output) write_npz(*flags.output, outputs);

  for (const auto& [name, array] : outputs) {
    fmt::print("{}: {}\n", one_line(name), type_text(array));
    if (flags.labels && holds_scores(array, std::ssize(labels))) {
      print_top_classes(array, labels, flags.top, flags.softmax);
    } else {
      print_summary(array);
    }
  }
}

}  // namespace tercel::cli
