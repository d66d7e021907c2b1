#include "runtime/inspection.h"

#include "core/fail.h"
#include "graph/dot.h"
#include "runtime/run_report.h"

namespace tercel {
namespace {

PlanReport report_run(Planner& planner, const Arguments& arguments, std::vector<double>* seconds) {
  RunReport report(arguments.arrays);
  const std::vector<Value> outputs = planner.execute(arguments, &report);
  if (seconds != nullptr) *seconds = report.seconds();
  return std::move(report).finish(outputs);
}

}  // namespace

PlanReport report_plan(Planner& planner, const Arguments& arguments, std::vector<double>* seconds) {
  const std::shared_ptr<const Specialization> specialization = planner.specialize(arguments);
  if (!specialization->plan) return report_run(planner, arguments, seconds);

  PlanReport report = specialization->plan->report();
  for (KernelReport& kernel : report.kernels) {
    for (int& input : kernel.reads_inputs) input = static_cast<int>(specialization->given[input]);
  }
  if (seconds != nullptr) {
    std::vector<Array> outputs;
    for (const auto& form : specialization->outputs) outputs.push_back(form.allocate());
    for (size_t i = 0; const auto [output, input] : planner.feedback()) {
      if (specialization->next_states[i++].in_place) outputs[output] = arguments.arrays[input];
    }
    seconds->resize(report.kernels.size());
    specialization->run(arguments.arrays, outputs, *seconds);
  }
  return report;
}

std::string to_dot(const PlanReport& report, const Program& program,
                   std::span<const Array> inputs) {
  using Role = DotWriter::Role;
  DotWriter dot;
  // Kernels come first, so that their boxes have their own numbers.
  for (const KernelReport& kernel : report.kernels) {
    dot.box(Role::operation, {kernel.name, kernel.detail});
  }
  std::vector<int> input_boxes(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].has_value()) continue;
    const std::string type = fmt::format("{}{}", inputs[i].dtype(), inputs[i].shape());
    input_boxes[i] = dot.box(Role::input, {program.input(i).name, type});
  }
  std::vector<int> output_boxes;
  output_boxes.reserve(program.outputs.size());
  for (const ValueInfo& info : program.outputs) {
    output_boxes.push_back(dot.box(Role::output, {info.name}));
  }
  for (int box = 0; const KernelReport& kernel : report.kernels) {
    for (const int input : kernel.reads_inputs) dot.arrow(input_boxes[input], box);
    for (const int earlier : kernel.reads_kernels) dot.arrow(earlier, box);
    for (const int output : kernel.writes_outputs) dot.arrow(box, output_boxes[output]);
    ++box;
  }
  return dot.finish();
}

}  // namespace tercel
