#include <cstring>
#include <mutex>

#include "c_api/graph.h"
#include "c_api/status.h"
#include "c_api/tensors.h"
#include "tercel/cancel.h"

using namespace tercel;
using namespace tercel::c_api;

struct tercel_context {  // NOLINT(readability-identifier-naming)
  explicit tercel_context(const tercel_graph& graph)
      : described(graph.described),
        binding(described->built().context()),
        input_strings(described->info().input_count),
        output_strings(described->info().output_count) {}

  void compute() {
    CancelOptions options;
    if (timeout) options.deadline = std::chrono::steady_clock::now() + *timeout;
    std::unique_lock lock(stop_mutex);
    options.token = stop.get_token();
    lock.unlock();
    const CancelScope scope(std::move(options));
    try {
      binding.run();
    } catch (const Cancelled&) {
      lock.lock();
      stop = {};
      throw;
    } catch (const Error& error) {
      if (binding.has_inputs()) throw;
      throw Refusal(TERCEL_NOT_READY, error.what());
    }
  }

  tercel_tensor input(size_t index) {
    const Array& array = binding.input(index);
    if (!array.has_value()) {
      throw Refusal(TERCEL_NOT_READY,
                    fmt::format("input {:?} is not set", described->info().inputs[index].name));
    }
    return view_of(array, input_strings[index]);
  }

  tercel_tensor output(size_t index) {
    if (index < output_strings.size() && !binding.has_outputs())
      throw Refusal(TERCEL_NOT_READY, "the outputs are not computed");
    const Array& array = binding.output(index);
    require(array.has_value(), "output {} is state, which stays in the context", index);
    return view_of(array, output_strings[index]);
  }

  std::shared_ptr<const DescribedGraph> described;
  Binding binding;
  std::optional<std::chrono::steady_clock::duration> timeout;
  std::mutex stop_mutex;
  std::stop_source stop;
  /// What the views of tensors of strings point to.
  std::vector<std::vector<tercel_bytes>> input_strings;
  std::vector<std::vector<tercel_bytes>> output_strings;
};

namespace {

void copy_out(const tercel_bytes& source, void* buffer, size_t capacity, size_t* size) {
  require(buffer != nullptr || capacity == 0, "`buffer` is null");
  if (size != nullptr) *size = source.size;
  if (capacity < source.size) {
    throw Refusal(TERCEL_BUFFER_TOO_SMALL,
                  fmt::format("{} bytes are needed, but the buffer has {}", source.size, capacity));
  }
  // The buffer may be the one that the output is bound to.
  if (source.size > 0) std::memmove(buffer, source.data, source.size);
}

}  // namespace

tercel_status tercel_context_create(const tercel_graph* graph, tercel_context** context) {
  return create(context, "context", [&] { return given(graph, "graph"); });
}

void tercel_context_free(tercel_context* context) { delete context; }

tercel_status tercel_context_describe(const tercel_context* context, tercel_graph_info* info) {
  return guarded([&] { given(info, "info") = given(context, "context").described->info(); });
}

tercel_status tercel_input_index(const tercel_context* context, const char* name, size_t* index) {
  return guarded([&] {
    const Binding& binding = given(context, "context").binding;
    given(index, "index") = binding.input_position(given_text(name, "name"));
  });
}

tercel_status tercel_output_index(const tercel_context* context, const char* name, size_t* index) {
  return guarded([&] {
    const Binding& binding = given(context, "context").binding;
    given(index, "index") = binding.output_position(given_text(name, "name"));
  });
}

tercel_status tercel_set_input(tercel_context* context, size_t index, const tercel_tensor* tensor) {
  return guarded([&] {
    Binding& binding = given(context, "context").binding;
    const GivenTensor x(tensor);
    if (x.dtype == DType::string) {
      binding.bind_input(index, x.copy_strings());
    } else {
      binding.set_input(index, x.dtype, x.shape, x.bytes);
    }
  });
}

tercel_status tercel_set_input_by_name(tercel_context* context, const char* name,
                                       const tercel_tensor* tensor) {
  size_t index = 0;
  const tercel_status status = tercel_input_index(context, name, &index);
  return status != TERCEL_OK ? status : tercel_set_input(context, index, tensor);
}

tercel_status tercel_compute(tercel_context* context) {
  return guarded([&] { given(context, "context").compute(); });
}

tercel_status tercel_set_timeout(tercel_context* context, double seconds) {
  return guarded([&] {
    auto& timeout = given(context, "context").timeout;
    timeout = seconds == 0 ? std::nullopt : std::optional(timeout_of(seconds));
  });
}

tercel_status tercel_cancel(tercel_context* context) {
  return guarded([&] {
    const std::scoped_lock lock(given(context, "context").stop_mutex);
    context->stop.request_stop();
  });
}

tercel_status tercel_get_output(tercel_context* context, size_t index, void* buffer,
                                size_t capacity, size_t* size) {
  return guarded([&] {
    const tercel_tensor y = given(context, "context").output(index);
    copy_out({y.data, y.size}, buffer, capacity, size);
  });
}

tercel_status tercel_get_output_by_name(tercel_context* context, const char* name, void* buffer,
                                        size_t capacity, size_t* size) {
  size_t index = 0;
  const tercel_status status = tercel_output_index(context, name, &index);
  return status != TERCEL_OK ? status : tercel_get_output(context, index, buffer, capacity, size);
}

tercel_status tercel_view_input(tercel_context* context, size_t index, tercel_tensor* tensor) {
  return guarded([&] { given(tensor, "tensor") = given(context, "context").input(index); });
}

tercel_status tercel_view_output(tercel_context* context, size_t index, tercel_tensor* tensor) {
  return guarded([&] { given(tensor, "tensor") = given(context, "context").output(index); });
}

tercel_status tercel_bind_input(tercel_context* context, size_t index,
                                const tercel_tensor* tensor) {
  return guarded(
      [&] { given(context, "context").binding.bind_input(index, GivenTensor(tensor).borrow()); });
}

tercel_status tercel_bind_output(tercel_context* context, size_t index,
                                 const tercel_tensor* tensor) {
  return guarded(
      [&] { given(context, "context").binding.bind_output(index, GivenTensor(tensor).borrow()); });
}

tercel_status tercel_clear(tercel_context* context) {
  return guarded([&] { given(context, "context").binding.clear(); });
}

tercel_status tercel_reset_state(tercel_context* context) {
  return guarded([&] { given(context, "context").binding.session().reset_state(); });
}

tercel_status tercel_get_stats(const tercel_context* context, tercel_stats* stats) {
  return guarded([&] {
    const SessionStats times = given(context, "context").binding.session().stats();
    given(stats, "stats") = {.iterations = times.iterations,
                             .warmup_iter = times.warmup_iter,
                             .total_time = times.total_time,
                             .warmup_time = times.warmup_time,
                             .remain_time = times.remain_time,
                             .avg_time = times.avg_time,
                             .p50_time = times.p50_time,
                             .p90_time = times.p90_time,
                             .p99_time = times.p99_time,
                             .too_few_runs = times.too_few_runs()};
  });
}

tercel_status tercel_get_report(const tercel_context* context, char* buffer, size_t capacity,
                                size_t* size) {
  return guarded([&] {
    const std::string report = describe(given(context, "context").binding.session().stats());
    copy_out({report.c_str(), report.size() + 1}, buffer, capacity, size);
  });
}
