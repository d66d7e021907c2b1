#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/findings.h"

namespace tercel::cli {
namespace {

using Json = nlohmann::ordered_json;

template <class Items, class Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json dimension_json(const Dimension& dimension) {
  if (dimension.extent) return *dimension.extent;
  return dimension.name.empty() ? Json() : Json(dimension.name);
}

Json declared_json(const ValueInfo& info) {
  return {{"name", info.name},
          {"dtype", info.declares_dtype ? Json(name_of(info.dtype)) : Json()},
          {"shape", info.shape ? array_of(*info.shape, dimension_json) : Json()},
          {"type", type_label(info)}};
}

Json input_json(const ChosenInput& input) {
  return {{"name", input.info.name},
          {"dtype", name_of(input.info.dtype)},
          {"shape", std::vector(input.shape.begin(), input.shape.end())},
          {"made_up", !input.given.has_value()}};
}

Json assumption_json(const Assumption& assumption) {
  return {{"axis", assumption.axis}, {"extent", assumption.extent}};
}

Json kernel_json(const KernelReport& kernel) {
  return {{"name", kernel.name},
          {"device", kernel.device},
          {"detail", kernel.detail},
          {"flops", kernel.flops},
          {"bytes", kernel.bytes},
          {"reads_kernels", kernel.reads_kernels},
          {"reads_inputs", kernel.reads_inputs},
          {"writes_outputs", kernel.writes_outputs}};
}

Json buffer_json(const BufferReport& buffer) {
  return {{"offset", buffer.offset},
          {"bytes", buffer.bytes},
          {"first_kernel", buffer.first_kernel},
          {"last_kernel", buffer.last_kernel}};
}

Json plan_json(const PlanSummary& plan) {
  return {{"flops", plan.flops},
          {"constant_bytes", plan.constant_bytes},
          {"arena_bytes", plan.arena_bytes},
          {"buffer_bytes", plan.buffer_bytes},
          {"kernels", array_of(plan.kernels, kernel_json)},
          {"buffers", array_of(plan.buffers, buffer_json)}};
}

Json time_json(const KernelTime& time) {
  return {{"name", time.name},
          {"device", time.device},
          {"detail", time.detail},
          {"calls", time.calls},
          {"flops", time.flops},
          {"bytes", time.bytes},
          {"seconds", time.seconds},
          {"share", time.share},
          {"gflops_per_second", time.gflops_per_second()},
          {"gigabytes_per_second", time.gigabytes_per_second()}};
}

Json profile_json(const Profile& profile) {
  return {{"runs", profile.runs},
          {"kernels", array_of(profile.kernels, time_json)},
          {"by_name", array_of(profile.by_name, time_json)},
          {"total", time_json(profile.total)}};
}

Json timing_json(const Timing& timing) {
  const Distribution& latency = timing.latency;
  return {{"first_run_seconds", timing.first_run_seconds},
          {"warmup_runs", timing.warmup_runs},
          {"runs", latency.count},
          {"latency_seconds",
           {{"mean", latency.mean},
            {"min", latency.min},
            {"p50", latency.p50},
            {"p90", latency.p90},
            {"p99", latency.p99},
            {"max", latency.max}}}};
}

Json contender_json(const Contender& contender) {
  if (!contender.failure.empty())
    return {{"backend", contender.backend}, {"failure", contender.failure}};
  Json json{{"backend", contender.backend},
            {"device", contender.device},
            {"prepare_seconds", contender.prepare_seconds},
            {"largest_error", contender.error ? Json(*contender.error) : Json()}};
  json.update(timing_json(contender.timing));
  return json;
}

Json difference_json(const Difference& difference) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"node", difference.node},
          {"operator", difference.operation},
          {"position", std::vector(difference.position.begin(), difference.position.end())},
          {"expected", difference.expected},
          {"actual", difference.actual},
          {"rule", or_null(difference.rule)},
          {"kernel", or_null(difference.kernel)}};
}

/// In ASCII, so that no name reaches a terminal raw. Bytes that are not UTF-8 become U+FFFD.
void print(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', true, Json::error_handler_t::replace));
}

}  // namespace

void print_json(const Examination& examination) {
  const auto& [path, inputs, result] = examination;
  print({{"model", path},
         {"inputs", array_of(inputs.list, input_json)},
         {"assumed", array_of(inputs.assumed, assumption_json)},
         {"plan_runs", result.plan_runs},
         {"largest_error", result.largest_error},
         {"difference", result.difference ? difference_json(*result.difference) : Json()}});
}

void print_json(const Inspection& inspection) {
  const auto& [path, device, model, summary, inputs, plan, plan_error] = inspection;
  const auto operator_json = [](const auto& use) {
    return Json{{"name", use.first}, {"count", use.second}};
  };
  print({{"model", path},
         {"device", device},
         {"format", summary.format},
         {"inputs", array_of(model.inputs(), declared_json)},
         {"optional_inputs", array_of(model.optional_inputs(), declared_json)},
         {"outputs", array_of(model.outputs(), declared_json)},
         {"operators", array_of(summary.operators, operator_json)},
         {"weight_count", summary.weight_count},
         {"weight_bytes", summary.weight_bytes},
         {"planned_inputs", array_of(inputs.list, input_json)},
         {"assumed", array_of(inputs.assumed, assumption_json)},
         {"plan", plan ? plan_json(*plan) : Json()},
         {"plan_error", plan ? Json() : Json(plan_error)}});
}

void print_json(const Benchmark& benchmark) {
  Json json{{"model", benchmark.path},
            {"device", benchmark.session.device},
            {"backend", benchmark.session.backend},
            {"backend_reason", benchmark.session.backend_reason},
            {"threads", benchmark.session.threads},
            {"inputs", array_of(benchmark.inputs.list, input_json)},
            {"assumed", array_of(benchmark.inputs.assumed, assumption_json)},
            {"load_seconds", benchmark.load_seconds}};
  json.update(timing_json(benchmark.timing));
  json["profile"] = benchmark.profile ? profile_json(*benchmark.profile) : Json();
  print(json);
}

void print_json(const Comparison& comparison) {
  print({{"model", comparison.path},
         {"inputs", array_of(comparison.inputs.list, input_json)},
         {"assumed", array_of(comparison.inputs.assumed, assumption_json)},
         {"backends", array_of(comparison.contenders, contender_json)}});
}

}  // namespace tercel::cli
