#include "tercel/model.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "arrays.h"
#include "bindings.h"
#include "forks.h"
#include "gil.h"
#include "model_function.h"
#include "options.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* load_doc = R"(Loads a model, and detects its format.

`source` is the path of a file or of a folder with one model in it, the model's bytes, or a list
of these, such as OpenVINO's .xml and .bin. All the operators that Tercel lacks are named in one
`Error`.

encoding: "onnx", "openvino", "tflite", "tensorflow" or "pytorch". A model in any other is refused.
signature: which entry point of a TFLite model or a SavedModel to load.
operators: functions of tensors for operators such as "vendor.Foo". Each gets a node's inputs, and
    its attributes as keywords.
name: what to call the model. By default it is named after its file.
valid_backends: maps devices, such as "cpu", "gpu" or "cuda:1", to the backends that may run the
    model there, in the order in which to try them. If it lists a plug-in, a model that only that
    engine supports loads too.)";

constexpr const char* prepare_doc = R"(Makes the model ready to run, as a `Session`.

device: one of `devices()`, its name, "opencl", "cuda", "gpu" or "auto".
threads: by default, as many as the affinity mask and the cgroup quota allow.
precision: "native" computes in the model's own types; "bf16" allows less, and so do "fp16" and
    "tf32" on CUDA.
backend: one of `backends()`. By default, the first valid one that can prepare the model. "fastest"
    times the valid ones, and keeps the quickest that agrees with the reference.
batch, shapes: plan now rather than in the first run. `batch` fills each input's open first axis,
    and `shapes` maps names of inputs to whole shapes.
record_times: keep the times of runs for `Session.stats`.
disabled_rules: names of rewrite rules to leave out.
state: maps outputs to the inputs that they feed in the next run. A key/value cache grows in place.
queues: on a GPU, the most runs at once, each on a queue of its own. By default there is no limit.
fork: on a GPU, run each fused group there or on the CPU, whichever was faster. See `fork_table`.
check_backend: whether a named backend must be among the model's valid ones. If not, it warns.
backend_options: settings for plug-ins, such as {"openvino.CACHE_DIR": "cache"}.)";

constexpr const char* shape_doc = R"(For each axis an int, a name, or None if it has neither.

None if the model does not even give the number of axes.)";

constexpr const char* kind_doc = R"("tensor", "sequence", "map" or "sequence_of_maps".

`dtype` and `shape` are those of the tensor, of each tensor in the sequence, or of each value in the
map. None for an output that is declared by name alone.)";

/// `views` keeps the bytes alive, and stops a bytearray from being resized while we read it.
ModelPart as_part(nb::handle source, std::vector<nb::object>& views) {
  PyObject* object = source.ptr();
  if (PyBytes_Check(object) || PyByteArray_Check(object) || PyMemoryView_Check(object)) {
    views.push_back(checked(PyMemoryView_GetContiguous(object, PyBUF_READ, 'C')));
    const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(views.back().ptr());
    return std::span(static_cast<const std::byte*>(buffer.buf), buffer.len);
  }
  if (PyUnicode_Check(object) || nb::hasattr(source, "__fspath__")) return as_path(source);
  refuse_type(source, "the source of a model", "a path or bytes");
}

BackendTable as_backend_table(nb::handle value) {
  BackendTable table;
  for (const auto [device, backends] : as_dict(value, "valid_backends")) {
    std::vector<std::string>& list = table[as_string(device, "a device's name")];
    for (const nb::handle backend : as_tuple(backends, "a device's valid backends"))
      list.push_back(as_string(backend, "a backend's name"));
  }
  return table;
}

Model load_source(nb::handle source, nb::handle encoding, nb::handle signature,
                  nb::handle operators, nb::handle name, nb::handle valid_backends) {
  LoadOptions options = as_load_options(operators);
  if (!encoding.is_none()) options.encoding = encoding_named(as_string(encoding, "encoding"));
  if (!signature.is_none()) options.signature = as_string(signature, "signature");
  if (!name.is_none()) options.name = as_string(name, "name");
  if (!valid_backends.is_none()) options.valid_backends = as_backend_table(valid_backends);
  std::vector<nb::object> views;
  std::vector<ModelPart> parts;
  for (const nb::handle part : one_or_many(source)) parts.push_back(as_part(part, views));
  return without_gil([&] { return load(parts, options); });
}

/// The three texts name the dict, a key and a value in errors.
std::map<std::string, std::string> as_strings(nb::handle dict, std::string_view what,
                                              std::string_view a_key, std::string_view a_value) {
  std::map<std::string, std::string> strings;
  if (dict.is_none()) return strings;
  for (const auto [key, value] : as_dict(dict, what))
    strings[as_string(key, a_key)] = as_string(value, a_value);
  return strings;
}

nb::object prepare(const Model& model, nb::handle device, nb::handle threads, nb::handle precision,
                   nb::handle backend, nb::handle batch, nb::handle shapes, nb::handle record_times,
                   nb::handle disabled_rules, nb::handle state, nb::handle queues, nb::handle fork,
                   nb::handle check_backend, nb::handle backend_options) {
  SessionOptions options = as_options(device, threads, precision, batch, shapes, disabled_rules);
  if (!backend.is_none()) options.backend = as_string(backend, "backend");
  options.record_times = as_bool(record_times, "record_times");
  options.state = as_strings(state, "state", "an output's name", "an input's name");
  if (!queues.is_none()) options.queues = as_count(queues, "queues");
  options.fork = as_bool(fork, "fork");
  options.check_backend = as_bool(check_backend, "check_backend");
  options.backend_options =
      as_strings(backend_options, "backend_options", "an option's name", "an option's value");
  std::vector<std::string> warnings;
  options.on_warning = [&](std::string_view warning) { warnings.emplace_back(warning); };
  Session session = in_session([&] { return model.prepare(options); });
  for (const std::string& warning : warnings) {
    if (PyErr_WarnEx(PyExc_UserWarning, warning.c_str(), 1) < 0) throw nb::python_error();
  }
  return to_python(std::move(session));
}

nb::object declared_dtype(const ValueInfo& info) {
  return info.declares_dtype ? to_python(info.dtype) : nb::none();
}

nb::object shape_of(const ValueInfo& info) {
  if (!info.shape) return nb::none();
  nb::list axes;
  for (const Dimension& axis : *info.shape) {
    if (axis.extent) {
      axes.append(*axis.extent);
    } else {
      axes.append(axis.name.empty() ? nb::none() : to_python(axis.name));
    }
  }
  return nb::tuple(axes);
}

nb::object kind_of(const ValueInfo& info) {
  // In the order of ValueKind.
  constexpr std::array names{"tensor", "sequence", "map", "sequence_of_maps"};
  return info.declares_dtype ? nb::str(names.at(static_cast<size_t>(info.kind))) : nb::none();
}

nb::object key_dtype_of(const ValueInfo& info) {
  const bool has_keys = info.kind == ValueKind::map || info.kind == ValueKind::sequence_of_maps;
  return has_keys ? to_python(info.key_dtype) : nb::none();
}

nb::dict metadata_of(const Model& model) {
  const ModelMetadata& metadata = model.metadata();
  nb::dict properties;
  for (const auto& [key, text] : metadata.properties) properties[to_python(key)] = to_python(text);
  return record("producer"_a = to_python(metadata.producer), "name"_a = to_python(metadata.name),
                "domain"_a = to_python(metadata.domain),
                "description"_a = to_python(metadata.description),
                "graph_description"_a = to_python(metadata.graph_description),
                "version"_a = metadata.version, "properties"_a = properties);
}

nb::dict summary_of(const Model& model) {
  const ModelSummary summary = model.summary();
  nb::dict operators;
  for (const auto& [name, count] : summary.operators) operators[to_python(name)] = count;
  return record("format"_a = to_python(summary.format), "operators"_a = operators,
                "weight_count"_a = summary.weight_count, "weight_bytes"_a = summary.weight_bytes);
}

/// Such as "x: float32[batch, 3], mask: bool[batch]".
std::string label_of(std::span<const ValueInfo> values) {
  std::string label;
  for (const ValueInfo& value : values) {
    label += fmt::format("{}{}: {}", label.empty() ? "" : ", ", value.name, type_label(value));
  }
  return label;
}

void bind_value_info(nb::module_& module) {
  nb::class_<ValueInfo>(module, "ValueInfo", nb::is_final(),
                        "A model's input or output, as the model declares it.")
      .def_prop_ro(
          "name", [](const ValueInfo& info) { return to_python(info.name); },
          "Its key in the dicts of `Session.run`.")
      .def_prop_ro("dtype", declared_dtype,
                   "A `numpy.dtype`, or None for an output that is declared by name alone.")
      .def_prop_ro("shape", shape_of, shape_doc)
      .def_prop_ro("kind", kind_of, kind_doc)
      .def_ro("may_be_absent", &ValueInfo::may_be_absent,
              "Whether it is of an optional type, and so may be None.")
      .def_prop_ro("key_dtype", key_dtype_of, "The `numpy.dtype` of a map's keys, or None.")
      .def("__repr__", [](const ValueInfo& info) {
        return to_python(fmt::format("<tercel.ValueInfo {}>", label_of({&info, 1})));
      });
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_value_info(module);

  nb::class_<Model> model_class(module, "Model", nb::is_final(), nb::is_weak_referenceable(),
                                "A model from `load`. It never changes.");
  bind_model_function(model_class);
  model_class
      .def_prop_ro("inputs", &Model::inputs, nb::rv_policy::copy, "Those that a run must give.")
      .def_prop_ro("optional_inputs", &Model::optional_inputs, nb::rv_policy::copy,
                   "Those that a run may give, in place of a value that the model holds.")
      .def_prop_ro("outputs", &Model::outputs, nb::rv_policy::copy, "Those that a run gives.")
      .def_prop_ro(
          "name", [](const Model& model) { return text_element(model.name()); },
          "As given to `load`, or else after its file.")
      .def_prop_ro(
          "encoding", [](const Model& model) { return to_python(name_of(model.encoding())); },
          "The format of its files, as `load` takes it.")
      .def_prop_ro("valid_backends", &Model::valid_backends, "As given to `load`.")
      .def_prop_ro("metadata", metadata_of, "What its author wrote about it, as a dict.")
      .def("summary", summary_of,
           "The format, the count of each operator, and the size of the weights.")
      .def(
          "to_dot", [](const Model& model) { return to_python(model.to_dot()); },
          "The operators as the file has them, in Graphviz's DOT language.")
      .def("prepare", prepare, "device"_a.none() = "cpu", "threads"_a = nb::none(),
           "precision"_a.none() = "native", "backend"_a = nb::none(), nb::kw_only(),
           "batch"_a = nb::none(), "shapes"_a = nb::none(), "record_times"_a.none() = false,
           "disabled_rules"_a.none() = nb::tuple(), "state"_a = nb::none(), "queues"_a = nb::none(),
           "fork"_a.none() = false, "check_backend"_a.none() = true,
           "backend_options"_a = nb::none(), prepare_doc)
      .def("__repr__", [](const Model& model) {
        return to_python(fmt::format("<tercel.Model ({}) -> ({})>", label_of(model.inputs()),
                                     label_of(model.outputs())));
      });

  module.def("load", load_source, "source"_a.none(), nb::kw_only(), "encoding"_a = nb::none(),
             "signature"_a = nb::none(), "operators"_a = nb::none(), "name"_a = nb::none(),
             "valid_backends"_a = nb::none(), load_doc);
}

}  // namespace tercel::python
