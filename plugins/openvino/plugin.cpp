// The backend "openvino": its runs, and its table.

#include "openvino/engine.h"
#include "openvino/ports.h"
#include "support/reuse.h"

namespace tercel::plugin::ov {
namespace {

/// A request, and the memory that its tensors were last set to.
struct Request {
  Owned<InferRequest> handle;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
};

struct Output {
  size_t position;  ///< Among the model's.
  Port port;
  /// Whether the request writes it straight into Tercel's memory, which needs a fixed shape.
  bool is_in_place = false;
};

/// Of a new request's tensors, and null for each whose shape is open.
std::vector<void*> memory_of(const std::vector<Port>& ports, InferRequest* request,
                             const Checked<InferRequest*, size_t, Tensor**>& get_tensor) {
  std::vector<void*> addresses(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!ports[i].is_fixed()) continue;
    Owned<Tensor> tensor;
    get_tensor(request, i, tensor.out());
    tensor_data(tensor, &addresses[i]);
  }
  return addresses;
}

/// The request keeps its memory for the next run.
void copy_out(const TercelPluginRun& run, size_t index, InferRequest* request,
              const Output& output) {
  Owned<Tensor> tensor;
  void* data = nullptr;
  Shape shape{};
  infer_request_get_output_tensor_by_index(request, output.position, tensor.out());
  tensor_data(tensor, &data);
  tensor_get_shape(tensor, &shape);
  const TercelPluginTensor result =
      tensor_at(data, output.port.type, {shape.dims, static_cast<size_t>(shape.rank)});
  run.hand_over(&run, index, &result, nullptr, nullptr);
  shape_free.unchecked(&shape);
}

void expect_no_doubles(const std::vector<Port>& ports, std::string_view precision) {
  const auto found = std::ranges::find(ports, +TERCEL_PLUGIN_F64, &Port::type);
  if (found == ports.end() || precision != "native") return;
  fail(TERCEL_PLUGIN_UNSUPPORTED, "\"{}\" is float64, which it would compute in float32",
       found->name);
}

class PreparedModel {
 public:
  PreparedModel(const Engine& engine, const TercelPluginRequest& request)
      : signature_(Signature::copy_of(*request.signature)),
        is_on_cpu_(engine.devices[request.device].kind == "cpu") {
    expect_no_doubles(signature_.inputs, request.precision);
    expect_no_doubles(signature_.outputs, request.precision);
    const Owned<Model> model = engine.read(*request.model);
    const std::vector<Port> inputs = ports_of(model, model_inputs);
    const std::vector<Port> outputs = ports_of(model, model_outputs);
    match_inputs(inputs, model, request.model->encoding);
    match_outputs(outputs, model, request.model->encoding);
    compiled_ = engine.compile(model, request);
    must_run_apart_ = loses_errors(compiled_);
    with_request([&](Request& first) { choose_outputs_in_place(inputs, outputs, first.handle); });
  }

  void run(const TercelPluginRun& call) {
    with_request([&](Request& request) { run_in(request, call); });
  }

 private:
  template <class Use>
  void with_request(const Use& use) {
    const auto make = [&] {
      auto request = std::make_unique<Request>();
      compiled_model_create_infer_request(compiled_, request->handle.out());
      request->inputs.resize(input_positions_.size());
      request->outputs.resize(outputs_.size());
      return request;
    };
    requests_.lend(make, use);
  }

  void match_inputs(const std::vector<Port>& own, Model* model, std::string_view encoding) {
    input_positions_ = match_ports(signature_.inputs, own, model, model_inputs, encoding);
    for (size_t i = 0; i < own.size(); ++i) {
      if (std::ranges::count(input_positions_, std::optional(i)) != 1)
        fail(TERCEL_PLUGIN_UNSUPPORTED, "its input \"{}\" is none of Tercel's", own[i].name);
    }
  }

  void match_outputs(const std::vector<Port>& own, Model* model, std::string_view encoding) {
    for (const auto position :
         match_ports(signature_.outputs, own, model, model_outputs, encoding)) {
      if (!position) {
        fail(TERCEL_PLUGIN_UNSUPPORTED, "it finds no output \"{}\"",
             signature_.outputs[outputs_.size()].name);
      }
      outputs_.push_back({*position, own[*position]});
    }
  }

  /// An output that is also an input, or another output, shares its tensor with that. Setting one
  /// would silently replace the other.
  void choose_outputs_in_place(const std::vector<Port>& inputs, const std::vector<Port>& outputs,
                               InferRequest* request) {
    const std::vector<void*> of_inputs =
        memory_of(inputs, request, infer_request_get_input_tensor_by_index);
    const std::vector<void*> of_outputs =
        memory_of(outputs, request, infer_request_get_output_tensor_by_index);
    for (Output& output : outputs_) {
      void* memory = of_outputs[output.position];
      output.is_in_place = memory != nullptr && std::ranges::count(of_inputs, memory) == 0 &&
                           std::ranges::count(of_outputs, memory) == 1 &&
                           std::ranges::count(outputs_, output.position, &Output::position) == 1;
    }
  }

  void run_in(Request& request, const TercelPluginRun& call) const {
    for (size_t i = 0; i < input_positions_.size(); ++i) {
      const std::optional<size_t> position = input_positions_[i];
      const bool is_given = call.inputs[i].type != TERCEL_PLUGIN_NO_TYPE;
      if (is_given != position.has_value()) {
        fail(TERCEL_PLUGIN_UNSUPPORTED, "it {} the input \"{}\"",
             is_given ? "has a constant in place of" : "has no default for",
             signature_.inputs[i].name);
      }
      if (is_given && must_set(request.inputs[i], call.inputs[i]))
        infer_request_set_input_tensor_by_index(request.handle, *position, view(call.inputs[i]));
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const auto& [position, port, is_in_place] = outputs_[i];
      if (!is_in_place) continue;
      const TercelPluginTensor room = room_for(call, i, port.type, *port.shape);
      if (must_set(request.outputs[i], room))
        infer_request_set_output_tensor_by_index(request.handle, position, view(room));
    }
    if (must_run_apart_) {
      infer_request_start_async(request.handle);
      infer_request_wait(request.handle);
    } else {
      infer_request_infer(request.handle);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i].is_in_place) copy_out(call, i, request.handle, outputs_[i]);
    }
  }

  /// Another device may have pinned the pages, and the same address may have new ones by now.
  bool must_set(Place& place, const TercelPluginTensor& tensor) const {
    return place.move_to(tensor) || !is_on_cpu_;
  }

  static Owned<Tensor> view(const TercelPluginTensor& x) {
    Owned<Tensor> tensor;
    tensor_create_from_host_ptr(element_type(x.type), Shape{x.rank, x.shape}, x.data, tensor.out());
    return tensor;
  }

  Signature signature_;
  bool is_on_cpu_;
  bool must_run_apart_ = false;
  /// None for an input whose default OpenVINO has made a constant.
  std::vector<std::optional<size_t>> input_positions_;
  std::vector<Output> outputs_;
  Owned<CompiledModel> compiled_;
  Pool<Request> requests_;
};

}  // namespace
}  // namespace tercel::plugin::ov

const TercelPlugin* tercel_plugin() {
  using namespace tercel::plugin;
  static const TercelPlugin table = with_functions<ov::Engine, ov::PreparedModel>(
      {.version = TERCEL_PLUGIN_VERSION,
       .size = sizeof(TercelPlugin),
       .name = "openvino",
       .library = "libopenvino_c.so",
       .library_in_wheel = "openvino/libs",
       .library_advice = "install OpenVINO, such as with `pip install openvino`"});
  return &table;
}
