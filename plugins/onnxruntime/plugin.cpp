// The backend "onnxruntime": its runs, and its table.

#include "onnxruntime/engine.h"
#include "support/reuse.h"

namespace tercel::plugin::ort {
namespace {

/// A value over Tercel's memory.
struct View {
  Place place;
  Owned<Value> value;
};

/// What one run needs.
struct Scratch {
  std::vector<View> input_views;
  std::vector<View> output_views;
  std::vector<const char*> input_names;
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  std::vector<Owned<Value>> strings;
  /// The outputs that the runtime has made, by their positions.
  std::vector<std::pair<size_t, Owned<Value>>> made;
  std::vector<int64_t> shape;
};

void hand_over_strings(const TercelPluginRun& run, size_t index, Value* value,
                       TercelPluginTensor tensor) {
  const size_t count = tensor.byte_size / sizeof(TercelPluginBytes);
  size_t length = 0;
  get_string_tensor_data_length(value, &length);
  std::string text(length, '\0');
  std::vector<size_t> offsets(count + 1, length);
  get_string_tensor_content(value, text.data(), length, offsets.data(), count);
  std::vector<TercelPluginBytes> strings(count);
  for (size_t i = 0; i < count; ++i)
    strings[i] = {text.data() + offsets[i], offsets[i + 1] - offsets[i]};
  tensor.data = strings.data();
  run.hand_over(&run, index, &tensor, nullptr, nullptr);
}

/// If Tercel refuses the output, it fails the run.
void hand_over(const TercelPluginRun& run, size_t index, Owned<Value> value,
               std::vector<int64_t>& shape) {
  Owned<TensorInfo> info;
  get_tensor_type_and_shape(value, info.out());
  const TercelPluginType type = read_type_and_shape(info, shape);
  TercelPluginTensor tensor = tensor_at(nullptr, type, shape);
  if (type == TERCEL_PLUGIN_STRING) {
    hand_over_strings(run, index, value, tensor);
    return;
  }
  get_tensor_mutable_data(value, &tensor.data);
  const auto drop = [](void* owner) { release(static_cast<Value*>(owner)); };
  run.hand_over(&run, index, &tensor, drop, value.disown());
}

class PreparedModel {
 public:
  PreparedModel(const Engine& engine, const TercelPluginRequest& request)
      : engine_(engine),
        signature_(Signature::copy_of(*request.signature)),
        session_(engine.prepare(request)) {
    std::map<std::string_view, int> uses;
    for (const Port& input : signature_.inputs) ++uses[input.name];
    for (const Port& output : signature_.outputs) ++uses[output.name];
    for (const Port& output : signature_.outputs) {
      output_names_.push_back(output.name.c_str());
      // The runtime silently leaves memory unwritten if its value is an input or another output.
      takes_memory_.push_back(uses[output.name] == 1 && output.type != TERCEL_PLUGIN_STRING);
    }
  }

  void run(const TercelPluginRun& call) {
    const auto make = [&] {
      auto scratch = std::make_unique<Scratch>();
      scratch->input_views.resize(signature_.inputs.size());
      scratch->output_views.resize(signature_.outputs.size());
      scratch->outputs.resize(signature_.outputs.size());
      return scratch;
    };
    scratches_.lend(make, [&](Scratch& scratch) { run_in(scratch, call); });
  }

 private:
  void run_in(Scratch& scratch, const TercelPluginRun& call) const {
    scratch.input_names.clear();
    scratch.inputs.clear();
    for (size_t i = 0; i < signature_.inputs.size(); ++i) {
      const TercelPluginTensor& input = call.inputs[i];
      if (input.type == TERCEL_PLUGIN_NO_TYPE) continue;
      scratch.input_names.push_back(signature_.inputs[i].name.c_str());
      scratch.inputs.push_back(input.type == TERCEL_PLUGIN_STRING
                                   ? scratch.strings.emplace_back(copy_of_strings(input))
                                   : view(scratch.input_views[i], input));
    }
    for (size_t i = 0; i < output_names_.size(); ++i)
      scratch.outputs[i] = room_beforehand(scratch.output_views[i], call, i);

    ort::run(session_, nullptr, scratch.input_names.data(), scratch.inputs.data(),
             scratch.inputs.size(), output_names_.data(), output_names_.size(),
             scratch.outputs.data());

    scratch.strings.clear();
    for (size_t i = 0; i < output_names_.size(); ++i) {
      if (scratch.outputs[i] != scratch.output_views[i].value)
        scratch.made.emplace_back(i, Owned(scratch.outputs[i]));
    }
    for (auto& [index, value] : scratch.made)
      hand_over(call, index, std::move(value), scratch.shape);
    scratch.made.clear();
  }

  /// Null for an output that the runtime must make, since only the run can tell its shape.
  Value* room_beforehand(View& kept, const TercelPluginRun& call, size_t index) const {
    const Port& port = signature_.outputs[index];
    const TercelPluginTensor& wanted = call.wanted[index];
    if (!takes_memory_[index]) return nullptr;
    if (wanted.type != TERCEL_PLUGIN_NO_TYPE)
      return view(kept, room_for(call, index, wanted.type, shape_of(wanted)));
    return port.is_fixed() ? view(kept, room_for(call, index, port.type, *port.shape)) : nullptr;
  }

  Value* view(View& kept, const TercelPluginTensor& x) const {
    if (kept.place.move_to(x)) {
      create_tensor_with_data_as_ort_value(engine_.host_memory, x.data, x.byte_size, x.shape,
                                           x.rank, x.type, kept.value.out());
    }
    return kept.value;
  }

  Owned<Value> copy_of_strings(const TercelPluginTensor& x) const {
    Owned<Value> value;
    create_tensor_as_ort_value(engine_.allocator, x.shape, x.rank, x.type, value.out());
    const auto* strings = static_cast<const TercelPluginBytes*>(x.data);
    for (size_t i = 0; i < x.byte_size / sizeof(*strings); ++i) {
      char* buffer = nullptr;
      get_resized_string_tensor_element_buffer(value, i, strings[i].size, &buffer);
      std::copy_n(strings[i].data, strings[i].size, buffer);
    }
    return value;
  }

  const Engine& engine_;
  Signature signature_;
  std::vector<const char*> output_names_;
  std::vector<bool> takes_memory_;
  Owned<Session> session_;
  Pool<Scratch> scratches_;
};

}  // namespace
}  // namespace tercel::plugin::ort

const TercelPlugin* tercel_plugin() {
  using namespace tercel::plugin;
  static const TercelPlugin table = with_functions<ort::Engine, ort::PreparedModel>(
      {.version = TERCEL_PLUGIN_VERSION,
       .size = sizeof(TercelPlugin),
       .name = "onnxruntime",
       .library = "libonnxruntime.so",
       .library_in_wheel = "onnxruntime/capi",
       .library_advice = "install ONNX Runtime, such as with `pip install onnxruntime`"});
  return &table;
}
