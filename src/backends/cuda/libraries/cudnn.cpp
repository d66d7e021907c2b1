#include "backends/cuda/libraries/cudnn.h"

#include <algorithm>

#include "tercel/error.h"

namespace tercel::cuda {
namespace {

using Descriptor = cudnnBackendDescriptor_t;

constexpr std::array<int64_t, 3> tensor_ids{'x', 'w', 'y'};
constexpr int64_t most_workspace_bytes = int64_t{256} << 20;
constexpr size_t most_idle_engines = 512;

Descriptor describe_tensor(Descriptors& descriptors, DType dtype, const Layout& layout,
                           int64_t id) {
  const cudnnDataType_t type = dtype == DType::f32   ? CUDNN_DATA_FLOAT
                               : dtype == DType::f16 ? CUDNN_DATA_HALF
                                                     : CUDNN_DATA_BFLOAT16;
  return descriptors.make(CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                          {{CUDNN_ATTR_TENSOR_DATA_TYPE, type},
                           {CUDNN_ATTR_TENSOR_DIMENSIONS, layout.shape},
                           {CUDNN_ATTR_TENSOR_STRIDES, layout.strides},
                           {CUDNN_ATTR_TENSOR_UNIQUE_ID, id},
                           {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, int64_t{16}}});
}

Descriptor describe_window(Descriptors& descriptors, const Window& window) {
  const auto each = [&](int64_t WindowAxis::* field) {
    Shape values;
    for (const WindowAxis& axis : window) values.push_back(axis.*field);
    return values;
  };
  return descriptors.make(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
                          {{CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT},
                           {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION},
                           {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{window.size()}},
                           {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, each(&WindowAxis::pad_before)},
                           {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, each(&WindowAxis::pad_after)},
                           {CUDNN_ATTR_CONVOLUTION_DILATIONS, each(&WindowAxis::dilation)},
                           {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, each(&WindowAxis::stride)}});
}

Descriptor describe(Descriptors& descriptors, const Convolution& convolution) {
  const auto& [dtype, x, w, y, window, allows_tensor_cores] = convolution;
  const auto [x_id, w_id, y_id] = tensor_ids;
  Descriptor input = describe_tensor(descriptors, dtype, x, x_id);
  Descriptor weights = describe_tensor(descriptors, dtype, w, w_id);
  Descriptor output = describe_tensor(descriptors, dtype, y, y_id);
  Descriptor sliding = describe_window(descriptors, window);
  return descriptors.make(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                          {{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, input},
                           {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, weights},
                           {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, output},
                           {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, sliding},
                           {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1.0F},
                           {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0.0F}});
}

/// The configurations of engines that a heuristic proposes, best first.
std::vector<Descriptor> proposals(Descriptors& descriptors, const Planner& planner,
                                  Descriptor graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristic = descriptors.make(
      CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
      {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph}, {CUDNN_ATTR_ENGINEHEUR_MODE, mode}},
      planner.heuristic);
  std::vector<Descriptor> found(
      descriptors.get(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, std::span<Descriptor>()));
  if (found.empty()) return found;
  for (Descriptor& blank : found) blank = descriptors.blank(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  const size_t count = descriptors.get(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, std::span(found));
  found.resize(std::min(count, found.size()));
  return found;
}

// Every other note rules an engine out. It varies from run to run, or rounds more than was asked
// for, or is a transform (Winograd's or Fourier's) that spreads a NaN to results that it is not in.
// On f32 operands, tensor cores mean TF32.
bool is_faithful(Descriptors& descriptors, Descriptor configuration, bool allows_tensor_cores) {
  Descriptor engine = descriptors.blank(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  descriptors.get(configuration, CUDNN_ATTR_ENGINECFG_ENGINE, std::span<Descriptor>(&engine, 1));
  std::vector<cudnnBackendNumericalNote_t> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  notes.resize(descriptors.get(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, std::span(notes)));
  return std::ranges::all_of(notes, [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && allows_tensor_cores);
  });
}

/// What `attempt` gives, or else nothing. cuDNN says "no" with many statuses, at any step.
template <class Attempt>
auto unless_refused(const Attempt& attempt) -> decltype(attempt()) {
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    return {};
  }
}

}  // namespace

std::shared_ptr<Engine> find_engine(const CudnnApi& api, const Planner& planner,
                                    const Convolution& convolution) {
  auto engine = std::make_shared<Engine>(api);
  Descriptors& descriptors = engine->descriptors;
  Descriptor graph = unless_refused([&] {
    return descriptors.make(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                            {{CUDNN_ATTR_OPERATIONGRAPH_OPS, describe(descriptors, convolution)}},
                            planner.graph);
  });
  if (graph == nullptr) return nullptr;
  const auto adopt = [&](Descriptor configuration) {
    if (!is_faithful(descriptors, configuration, convolution.allows_tensor_cores)) return false;
    engine->plan =
        descriptors.make(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                         {{CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration}}, planner.plan);
    descriptors.get(engine->plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                    std::span<int64_t>(&engine->workspace_bytes, 1));
    return engine->workspace_bytes <= most_workspace_bytes;
  };
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    const auto propose = [&] { return proposals(descriptors, planner, graph, mode); };
    for (Descriptor proposal : unless_refused(propose)) {
      if (unless_refused([&] { return adopt(proposal); })) return engine;
    }
  }
  return nullptr;
}

Cudnn::Cudnn(const Context& context, int major) : context_(context), api_(CudnnApi::load(major)) {
  const Current current(context_);
  planning_handle_ = make_handle();
}

std::shared_ptr<cudnnContext> Cudnn::make_handle() const {
  cudnnHandle_t handle = nullptr;
  api_.create(&handle);
  return context_.own(handle, api_.destroy);
}

std::shared_ptr<Engine> Cudnn::choose(const Convolution& convolution) {
  const auto& [dtype, x, w, y, window, allows_tensor_cores] = convolution;
  const Fingerprint key =
      fingerprint_of(dtype, x.fields(), w.fields(), y.fields(), window, allows_tensor_cores);
  const std::scoped_lock lock(mutex_);
  if (const auto found = engines_.find(key); found != engines_.end()) return found->second;
  const Current current(context_);
  if (engines_.size() >= next_sweep_) {
    std::erase_if(engines_, [](const auto& entry) { return entry.second.use_count() <= 1; });
    next_sweep_ = engines_.size() + most_idle_engines;
  }
  cudnnHandle_t handle = planning_handle_.get();
  const Planner planner{.graph = {{CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle}},
                        .plan = {{CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle}}};
  return engines_[key] = find_engine(api_, planner, convolution);
}

void Cudnn::enqueue(Engine& engine, const std::array<void*, 3>& pointers, void* workspace,
                    Stream& stream) const {
  const Current current(context_);
  if (!stream.cudnn) {
    std::shared_ptr<cudnnContext> handle = make_handle();
    api_.set_stream(handle.get(), stream.handle());
    stream.cudnn = std::move(handle);
  }
  Descriptors descriptors(api_);
  Descriptor pack = descriptors.make(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                                     {{CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers},
                                      {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, tensor_ids},
                                      {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace}});
  const std::scoped_lock lock(engine.mutex);
  api_.execute(stream.cudnn.get(), engine.plan, pack);
}

}  // namespace tercel::cuda
