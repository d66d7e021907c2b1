// Times a plug-in backend and its engine's own C interface, in turns. benchmarks/plugins.py runs
// it.
//
// The engine is at its best: its tensors are set once, and each run is a single call.

#include <dlfcn.h>

#include <fstream>
#include <functional>
#include <sstream>

#include "core/fail.h"
#include "core/percentile.h"
#include "core/stopwatch.h"
#include "onnxruntime/api.h"
#include "openvino/api.h"
#include "plugins/calls.h"
#include "tercel/model.h"

namespace {

using namespace tercel;
namespace ort = plugin::ort;
namespace ov = plugin::ov;
using Run = std::function<void()>;

struct Job {
  const char* path;
  Model model;
  int threads;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
};

/// The one that the plug-in has found.
void* loaded_library(std::string_view name) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(name) != std::string::npos)
      return dlopen(line.substr(line.find('/')).c_str(), RTLD_NOW);
  }
  fail(ErrorCode::no_device, "{} is not loaded", name);
}

// The engines' objects stay until the program ends.

Run on_onnxruntime(const Job& job) {
  ort::load(loaded_library("/libonnxruntime.so"));
  ort::Env* env = nullptr;
  ort::SessionOptions* options = nullptr;
  ort::Session* session = nullptr;
  ort::MemoryInfo* memory = nullptr;
  ort::create_env(ort::log_only_fatal, "direct", &env);
  ort::create_session_options(&options);
  ort::set_intra_op_num_threads(options, job.threads);
  ort::create_session(env, job.path, options, &session);
  ort::create_cpu_memory_info(ort::device_allocator, ort::default_memory, &memory);

  std::vector<const char*> names;
  std::vector<ort::Value*> values;
  const auto add = [&](const ValueInfo& info, const Array& x) {
    names.push_back(info.name.c_str());
    ort::create_tensor_with_data_as_ort_value(memory, x.data(), x.byte_size(), x.shape().data(),
                                              x.rank(), plugins::type_code(x.dtype()),
                                              &values.emplace_back());
  };
  const size_t count = job.inputs.size();
  for (size_t i = 0; i < count; ++i) add(job.model.inputs()[i], job.inputs[i]);
  for (size_t i = 0; i < job.outputs.size(); ++i) add(job.model.outputs()[i], job.outputs[i]);
  return [=]() mutable {
    ort::run(session, nullptr, names.data(), values.data(), count, &names[count],
             names.size() - count, &values[count]);
  };
}

Run on_openvino(const Job& job) {
  ov::load(loaded_library("/libopenvino_c.so"));
  ov::Core* core = nullptr;
  ov::Model* model = nullptr;
  ov::CompiledModel* compiled = nullptr;
  ov::InferRequest* request = nullptr;
  ov::core_create(&core);
  ov::core_read_model(core, job.path, nullptr, &model);
  // The last setting is for one thread alone, as in the plug-in. See `loses_errors` there.
  ov::core_compile_model(
      core, model, "CPU", job.threads == 1 ? 12 : 10, &compiled, "PERFORMANCE_HINT", "LATENCY",
      "INFERENCE_PRECISION_HINT", "f32", "EXECUTION_MODE_HINT", "ACCURACY", "ENABLE_CPU_PINNING",
      "NO", "INFERENCE_NUM_THREADS", std::to_string(job.threads).c_str(), "NUM_STREAMS", "0");
  ov::compiled_model_create_infer_request(compiled, &request);
  for (size_t i = 0; i < job.inputs.size(); ++i) {
    const Array& x = job.inputs[i];
    ov::Tensor* tensor = nullptr;
    ov::tensor_create_from_host_ptr(ov::element_type(plugins::type_code(x.dtype())),
                                    ov::Shape{x.rank(), x.shape().data()}, x.data(), &tensor);
    ov::infer_request_set_input_tensor_by_index(request, i, tensor);
  }
  return [=] { ov::infer_request_infer(request); };
}

/// For a shape such as "1,3,224,224". Ones are in range as token numbers and as masks.
Array ones(DType dtype, const std::string& extents) {
  Shape shape;
  std::istringstream list(extents);
  for (std::string extent; std::getline(list, extent, ',');) shape.push_back(std::stoll(extent));
  const Array one = Array::scalar(dtype, 1);
  Array array = Array::uninitialized(dtype, shape);
  for (int64_t at = 0; at < array.byte_size(); at += one.byte_size())
    std::ranges::copy(one.bytes(), array.data() + at);
  return array;
}

/// Calls `work` for that long, and gives the time of each call.
std::vector<double> times_within(double seconds, const Run& work) {
  std::vector<double> times;
  Stopwatch watch;
  while (seconds > 0) {
    work();
    seconds -= times.emplace_back(watch.lap());
  }
  return times;
}

/// Gives the median of one run. The first runs of a turn are left out, while the other side's
/// threads still spin and its weights are still in the cache.
double take_turn(const Run& run) {
  constexpr double settling_seconds = 0.08;
  constexpr double measured_seconds = 0.05;
  // Reading the clock would be a part of a short run's time.
  const size_t batch = 1 + times_within(settling_seconds, run).size() / 100;
  std::vector<double> times = times_within(measured_seconds, [&] {
    for (size_t i = 0; i < batch; ++i) run();
  });
  std::ranges::sort(times);
  return percentile(times, 50) / static_cast<double>(batch);
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc >= 5, "usage: tercel-plugin-overhead BACKEND MODEL THREADS SECONDS [SHAPE]...");
  const std::string backend = argv[1];
  Job job{argv[2], load(argv[2]), std::stoi(argv[3])};
  for (int i = 5; i < argc; ++i)
    job.inputs.push_back(ones(job.model.inputs().at(i - 5).dtype, argv[i]));
  job.outputs.resize(job.model.outputs().size());

  const Session session = job.model.prepare({.threads = job.threads, .backend = backend});
  const Run through_tercel = [&] { session.run(job.inputs, job.outputs); };
  through_tercel();
  const Run direct = backend == "openvino" ? on_openvino(job) : on_onnxruntime(job);

  times_within(std::stod(argv[4]), [&] {
    const double engine_seconds = take_turn(direct);
    fmt::print("{} {}\n", engine_seconds, take_turn(through_tercel));
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
