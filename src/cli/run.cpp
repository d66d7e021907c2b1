#include "cli/classes.h"
#include "cli/commands.h"
#include "cli/files/labels.h"
#include "cli/files/npz.h"
#include "cli/input_files.h"
#include "cli/parts.h"
#include "cli/summary.h"
#include "cli/text.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

/// The value, if it has a score for each label.
const Array* scores_in(const Value& value, int64_t labels) {
  const auto* array = std::get_if<Array>(&value);
  return array != nullptr && holds_scores(*array, labels) ? array : nullptr;
}

void expect_scores(const NamedValues& outputs, const std::string& labels_path, int64_t labels) {
  std::vector<std::string> described;
  for (const auto& [name, value] : outputs) {
    if (scores_in(value, labels) != nullptr) return;
    described.push_back(fmt::format("\"{}\" is {}", name, type_text(value)));
  }
  fail(ErrorCode::bad_input, "{} has {}, but no output has that many scores on its last axis: {}",
       labels_path, counted(labels, "label"), listed(described));
}

}  // namespace

void run(const RunFlags& flags) {
  const Model model = load(flags.model, flags.loading);
  const NamedValues inputs = read_inputs(model, flags.inputs.files, flags.inputs.picture);
  const auto labels = flags.labels ? read_labels(*flags.labels) : std::vector<std::string>();
  const NamedValues outputs = model.prepare(flags.session).run_values(inputs);
  if (flags.labels) expect_scores(outputs, *flags.labels, std::ssize(labels));
  if (flags.output) write_npz(*flags.output, parts_of(outputs));

  for (const auto& [name, value] : outputs) {
    fmt::print("{}: {}\n", one_line(name), type_text(value));
    if (const Array* scores = flags.labels ? scores_in(value, std::ssize(labels)) : nullptr) {
      print_top_classes(*scores, labels, flags.top, flags.softmax);
    } else {
      print_summary(value);
    }
  }
}

}  // namespace tercel::cli
