#include "runtime/inspection.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "graph/dot.h"

namespace tercel {
namespace {

/// Joins the reports of plans that run in turn. It knows an array by its address, and holds each so
/// that no address comes twice.
class JoinedReport {
 public:
  JoinedReport(std::span<const Array> inputs, std::vector<double>* seconds) : seconds_(seconds) {
    for (int i = 0; i < std::ssize(inputs); ++i) origins_[inputs[i].data()] = {.input = i};
  }

  std::vector<Array> run(const Plan& plan, std::span<const Array> inputs,
                         std::vector<Array> outputs) {
    PlanReport piece = plan.report();
    std::vector<double> seconds(piece.kernels.size());
    plan.run(inputs, outputs, seconds);
    if (seconds_ != nullptr) seconds_->insert(seconds_->end(), seconds.begin(), seconds.end());
    append(std::move(piece), inputs, outputs);
    return outputs;
  }

  PlanReport finish() && { return std::move(joined_); }

 private:
  struct Origin {
    int input = -1;
    int kernel = -1;
    Array held;
  };

  void append(PlanReport piece, std::span<const Array> inputs, std::span<const Array> outputs) {
    // Only the last piece writes the model's outputs.
    for (int k = first_kernel_; k < kernel_count(); ++k) joined_.kernels[k].writes_outputs.clear();
    first_kernel_ = kernel_count();
    for (KernelReport& kernel : piece.kernels) {
      for (int& earlier : kernel.reads_kernels) earlier += first_kernel_;
      for (const int input : std::exchange(kernel.reads_inputs, {})) {
        const Origin& origin = origins_[inputs[input].data()];
        if (origin.input >= 0) kernel.reads_inputs.push_back(origin.input);
        if (origin.kernel >= 0) kernel.reads_kernels.push_back(origin.kernel);
      }
      for (const int output : kernel.writes_outputs) {
        origins_[outputs[output].data()] = {.kernel = kernel_count(), .held = outputs[output]};
      }
      joined_.kernels.push_back(std::move(kernel));
    }
    for (BufferReport buffer : piece.buffers) {
      buffer.first_kernel += first_kernel_;
      buffer.last_kernel += first_kernel_;
      joined_.buffers.push_back(buffer);
    }
    joined_.arena_bytes = std::max(joined_.arena_bytes, piece.arena_bytes);
    joined_.constant_bytes += piece.constant_bytes;
  }

  int kernel_count() const { return static_cast<int>(joined_.kernels.size()); }

  PlanReport joined_;
  int first_kernel_ = 0;  // of the latest piece
  std::vector<double>* seconds_;
  std::map<const std::byte*, Origin> origins_;
};

PlanReport report_pieces(Planner& planner, const Arguments& arguments,
                         std::vector<double>* seconds) {
  JoinedReport joined(arguments.arrays, seconds);
  planner.interpret(arguments, [&](std::span<const Tensor> tensors) {
    const Graph graph({tensors.begin(), tensors.end()});
    return joined.run(*planner.evaluator().plan_for(graph), input_values(graph),
                      allocate_outputs(graph));
  });
  return std::move(joined).finish();
}

}  // namespace

PlanReport report_plan(Planner& planner, const Arguments& arguments, std::vector<double>* seconds) {
  const std::shared_ptr<const Specialization> specialization = planner.specialize(arguments);
  if (!specialization->plan) return report_pieces(planner, arguments, seconds);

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
