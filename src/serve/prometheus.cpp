#include "serve/prometheus.h"

#include <unistd.h>

#include <fstream>

namespace tercel::serve {
namespace {

struct Count {
  std::string_view name;
  std::string_view type;
  std::string_view help;
  std::atomic<int64_t> Metrics::* value;
};

constexpr auto counts = std::to_array<Count>({
    {"tercel_rows_total", "counter", "Rows of the requests that succeeded.", &Metrics::rows},
    {"tercel_pending_requests", "gauge", "Accepted and not yet answered.", &Metrics::pending},
    {"tercel_model_loads_total", "counter", "Loads that succeeded.", &Metrics::loads},
    {"tercel_model_load_failures_total", "counter", "Loads that failed.", &Metrics::failed_loads},
});

struct Durations {
  std::string_view name;
  std::string_view help;
  Histogram Metrics::* value;
};

constexpr auto durations = std::to_array<Durations>({
    {"tercel_request_seconds", "From a request's last byte to its result.", &Metrics::latency},
    {"tercel_queue_seconds", "From a request's last byte to its run.", &Metrics::waiting},
    {"tercel_run_seconds", "One run of a model, which a batch shares.", &Metrics::running},
});

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

std::string label_of(const ModelStatus& status) {
  std::string label = "model=\"";
  for (const char c : status.name) {
    if (c == '\\' || c == '"' || c == '\n') label += '\\';
    label += c == '\n' ? 'n' : c;
  }
  return label + '"';
}

std::string outcome_lines(std::string_view label, const Metrics& metrics) {
  const auto line = [&](std::string_view outcome, int64_t count) {
    return fmt::format("tercel_requests_total{{{},outcome=\"{}\"}} {}\n", label, outcome, count);
  };
  std::string text = line("success", metrics.latency.count());
  for (size_t fault = 0; fault < fault_count; ++fault)
    text += line(name_of(static_cast<Fault>(fault)), metrics.failures[fault]);
  return text;
}

std::string histogram_lines(std::string_view name, std::string_view label,
                            const Histogram& histogram) {
  std::string text;
  int64_t count = 0;
  for (size_t i = 0; i < histogram.buckets.size(); ++i) {
    count += histogram.buckets[i];
    const std::string bound =
        i < Histogram::bounds.size() ? fmt::format("{}", Histogram::bounds[i]) : "+Inf";
    text += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", name, label, bound, count);
  }
  return text + fmt::format("{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, label,
                            static_cast<double>(histogram.nanoseconds) / 1e9, count);
}

int64_t resident_bytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

}  // namespace

std::string prometheus_text(std::span<const ModelStatus> models) {
  std::string text = heading("tercel_model_ready", "gauge", "1 if the model is being served.");
  for (const ModelStatus& each : models)
    text += fmt::format("tercel_model_ready{{{}}} {}\n", label_of(each), each.model ? 1 : 0);

  text +=
      heading("tercel_requests_total", "counter", "Inference requests, by what became of them.");
  for (const ModelStatus& each : models) text += outcome_lines(label_of(each), *each.metrics);

  for (const auto& [name, type, help, value] : counts) {
    text += heading(name, type, help);
    for (const ModelStatus& each : models)
      text += fmt::format("{}{{{}}} {}\n", name, label_of(each), (*each.metrics.*value).load());
  }
  for (const auto& [name, help, value] : durations) {
    text += heading(name, "histogram", help);
    for (const ModelStatus& each : models)
      text += histogram_lines(name, label_of(each), *each.metrics.*value);
  }
  text += heading("process_resident_memory_bytes", "gauge", "Resident memory.");
  return text + fmt::format("process_resident_memory_bytes {}\n", resident_bytes());
}

}  // namespace tercel::serve
