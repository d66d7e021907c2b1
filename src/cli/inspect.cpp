#include <algorithm>
#include <functional>

#include "cli/commands.h"
#include "cli/files/drawing.h"
#include "cli/findings.h"
#include "cli/table.h"
#include "cli/text.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

PlanSummary summarize(PlanReport report) {
  PlanSummary plan{std::move(report)};
  for (const KernelReport& kernel : plan.kernels) plan.flops += kernel.flops;
  for (const BufferReport& buffer : plan.buffers) plan.buffer_bytes += buffer.bytes;
  return plan;
}

void print_declared(std::string_view title, const std::vector<ValueInfo>& values) {
  if (values.empty()) return;
  Table table("<<<");
  for (const ValueInfo& value : values) {
    const bool plain = value.is_plain_tensor();
    table.add({value.name, plain ? std::string(dtype_label(value)) : type_label(value),
               plain ? shape_label(value) : ""});
  }
  table.print_under(title);
}

void print_operators(const ModelSummary& summary) {
  using Use = std::pair<std::string, int64_t>;
  std::vector<Use> uses(summary.operators.begin(), summary.operators.end());
  std::ranges::stable_sort(uses, std::greater(), &Use::second);
  Table table("><");
  for (const auto& [name, count] : uses) table.add({std::to_string(count), name});
  table.print_under("Operators");
}

void print_kernels(const PlanSummary& plan) {
  Table table("><<>><");
  table.add({"#", "kernel", "on", "work", "traffic"});
  int position = 0;
  for (const KernelReport& kernel : plan.kernels) {
    table.add({std::to_string(position++), kernel.name, kernel.device,
               quantity_text(kernel.flops, "FLOP"), quantity_text(kernel.bytes, "B"),
               kernel.detail});
  }
  table.print_under("Kernels");
}

void describe_placement(Table& table, const std::string& device, const PlanSummary& plan) {
  int64_t on_host = 0;
  int64_t copies = 0;
  int64_t copied_bytes = 0;
  for (const KernelReport& kernel : plan.kernels) {
    if (kernel.name == "upload" || kernel.name == "download") {
      ++copies;
      copied_bytes += kernel.bytes;
    } else if (kernel.device != device) {
      ++on_host;
    }
  }
  const int64_t on_device = std::ssize(plan.kernels) - copies - on_host;
  table.add({"Placement",
             fmt::format("{} on {}, {} on cpu", counted(on_device, "kernel"), device, on_host)});
  table.add({"Copies", fmt::format("{} between kernels, of {}, besides inputs and outputs", copies,
                                   quantity_text(copied_bytes, "B"))});
}

void print_plan(const std::string& device, const Inputs& inputs, const PlanSummary& plan) {
  Table table("<<");
  inputs.describe_in(table);
  table.add({"Work", fmt::format("{} in {}", quantity_text(plan.flops, "FLOP"),
                                 counted(std::ssize(plan.kernels), "kernel"))});
  if (device != "cpu") describe_placement(table, device, plan);
  table.add({"Weights", quantity_text(plan.constant_bytes, "B") + ", folded and packed"});
  table.add({"Arena", fmt::format("{}, for {} of {} in all", quantity_text(plan.arena_bytes, "B"),
                                  counted(std::ssize(plan.buffers), "buffer"),
                                  quantity_text(plan.buffer_bytes, "B"))});
  table.print_under("Plan");
}

void print_tables(const Inspection& inspection) {
  const auto& [path, device, model, summary, inputs, plan, plan_error] = inspection;
  Table file("<<");
  file.add({"Model", path});
  file.add({"Format", summary.format});
  file.add({"Weights", fmt::format("{}, {}", counted(summary.weight_count, "element"),
                                   quantity_text(summary.weight_bytes, "B"))});
  file.print();
  print_declared("Inputs", model.inputs());
  print_declared("Optional inputs", model.optional_inputs());
  print_declared("Outputs", model.outputs());
  print_operators(summary);
  if (plan) {
    print_kernels(*plan);
    print_plan(device, inputs, *plan);
  }
}

}  // namespace

void inspect(const InspectFlags& flags) {
  const Model model = load(flags.model, flags.loading);
  const Session session = model.prepare(flags.session);
  Inspection inspection{flags.model, session.stats().device, model, model.summary(),
                        choose_inputs(model, flags.inputs)};
  if (flags.graph) save_drawing(*flags.graph, model.to_dot());

  NamedArrays arrays;
  try {
    arrays = inspection.inputs.arrays();
    inspection.plan = summarize(session.report(arrays));
  } catch (const Error& error) {
    inspection.plan_error = inspection.inputs.explain(error);
  }
  if (inspection.plan && flags.optimized_graph) {
    save_drawing(*flags.optimized_graph, session.to_dot(arrays));
  }
  flags.json ? print_json(inspection) : print_tables(inspection);
  if (inspection.plan) return;

  // A guess of ours that does not suit the model is no fault of the user's.
  // Nor is an input of a kind that has no report.
  const bool takes_tensors = std::ranges::all_of(
      model.inputs(), [](const ValueInfo& input) { return input.kind == ValueKind::tensor; });
  const bool excused =
      (!inspection.inputs.assumed.empty() || !takes_tensors) && !flags.optimized_graph;
  require(excused, "{}", inspection.plan_error);
  if (!flags.json) fmt::print("\nNo plan: {}\n", one_line(inspection.plan_error));
}

}  // namespace tercel::cli
