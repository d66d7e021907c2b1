// Models and sessions as plain values, for tercel/_pickling.py. Their keys are a stored format.

#include <algorithm>

#include "arrays.h"
#include "bindings.h"
#include "forks.h"
#include "gil.h"
#include "model_function.h"
#include "plain_values.h"
#include "runner.h"
#include "shared_object.h"
#include "tercel/model_files.h"
#include "tercel/resume.h"
#include "tercel/sharing.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* share_doc = R"(Holds packed weights once for all processes in a group.

From now on, the weights that this process packs for the CPU lie in memory that it shares with the
same user's other processes that name `group`. Only equal bytes are shared, so any models may use one
group. None ends the sharing for later plans.)";

template <class Visit>
void for_each_option(SessionOptions& options, const Visit& visit) {
  // Naming every field makes a new one a compile error here.
  auto& [device, threads, precision, backend, batch, shapes, record_times, disabled_rules, state,
         queues, fork, check_backend, backend_options, on_warning] = options;
  visit("device", device);
  visit("threads", threads);
  visit("precision", precision);
  visit("backend", backend);
  visit("batch", batch);
  visit("shapes", shapes);
  visit("record_times", record_times);
  visit("disabled_rules", disabled_rules);
  visit("state", state);
  visit("queues", queues);
  visit("fork", fork);
  visit("check_backend", check_backend);
  visit("backend_options", backend_options);
}

/// Numbers the bytes of arrays. A file that goes by several locations gets one number.
class Buffers {
 public:
  size_t add(const Array& array) {
    const Array host = array.on_host();
    const auto [entry, is_new] =
        numbers_.try_emplace({host.data(), host.byte_size()}, views.size());
    if (is_new) {
      views.append(read_only_view(Array::borrow(DType::u8, {host.byte_size()}, host.data(),
                                                std::make_shared<Array>(host))));
    }
    return entry->second;
  }

  nb::list views;

 private:
  std::map<std::pair<const std::byte*, int64_t>, size_t> numbers_;
};

nb::dict model_values(const Model& model) {
  const ModelFiles parts = without_gil([&] { return files_of(model); });
  Buffers buffers;
  nb::list files;
  for (const auto& [location, bytes] : parts.files)
    files.append(nb::make_tuple(plain(location), buffers.add(bytes)));
  nb::list weights;
  for (const auto& [name, array] : parts.replaced_weights) {
    weights.append(nb::make_tuple(plain(name), to_python(name_of(array.dtype())),
                                  plain(array.shape()), buffers.add(array)));
  }
  const LoadOptions& options = parts.options;
  return record("buffers"_a = buffers.views, "files"_a = files, "weights"_a = weights,
                "encoding"_a = to_python(name_of(options.encoding)),
                "signature"_a = plain(options.signature), "name"_a = plain(options.name),
                "valid_backends"_a = plain(options.valid_backends),
                "operators"_a = operators_in(options));
}

/// The bytes in place, unless they are not aligned for the widest element.
Array bytes_in(nb::handle buffer) {
  const nb::object view = checked(PyMemoryView_GetContiguous(buffer.ptr(), PyBUF_READ, 'C'));
  const Py_buffer& bytes = *PyMemoryView_GET_BUFFER(view.ptr());
  const Array array = Array::borrow(DType::u8, {bytes.len}, bytes.buf, share(view));
  return reinterpret_cast<uintptr_t>(bytes.buf) % alignof(double) == 0 ? array : array.clone();
}

Array weight_in(const Array& bytes, nb::handle type_name, nb::handle extents) {
  const std::optional<DType> dtype = dtype_named(as_string(type_name, "a weight's type"));
  if (!dtype || !is_float(*dtype)) refuse("a pickled weight must be of a float type");
  const Array weight = Array::borrow(*dtype, from_plain<Shape>(extents, "a weight's shape"),
                                     bytes.data(), std::make_shared<Array>(bytes));
  if (weight.byte_size() != bytes.size())
    refuse("a pickled weight takes {} bytes, but has {}", weight.byte_size(), bytes.size());
  return weight;
}

Model model_from(const nb::dict& values) {
  std::vector<Array> buffers;
  for (const nb::handle buffer : values["buffers"]) buffers.push_back(bytes_in(buffer));
  const auto buffer_at = [&](nb::handle number) {
    return buffers.at(as_integer(number, "a buffer's number"));
  };

  ModelFiles parts{.options = as_load_options(values["operators"])};
  parts.options.encoding = encoding_named(as_string(values["encoding"], "encoding"));
  parts.options.signature = from_plain<std::string>(values["signature"], "signature");
  parts.options.name = from_plain<std::string>(values["name"], "name");
  parts.options.valid_backends =
      from_plain<BackendTable>(values["valid_backends"], "valid_backends");
  for (const nb::handle file : values["files"])
    parts.files.push_back({from_plain<std::string>(file[0], "a location"), buffer_at(file[1])});
  for (const nb::handle weight : values["weights"]) {
    parts.replaced_weights.emplace_back(from_plain<std::string>(weight[0], "a weight's name"),
                                        weight_in(buffer_at(weight[3]), weight[1], weight[2]));
  }
  return without_gil([&] { return load(parts); });
}

nb::dict session_values(const Runner& runner) {
  const Session& session = runner.session();
  SessionOptions options = session.options();
  nb::dict settings;
  for_each_option(options,
                  [&](const char* key, const auto& value) { settings[key] = plain(value); });
  nb::dict state;
  for (const auto& [name, array] : without_gil([&] { return session.state(); }))
    state[plain(name)] = to_python(array.on_host());
  return record("options"_a = settings, "state"_a = state);
}

nb::object session_from(const Model& model, const nb::dict& values) {
  const nb::dict settings = as_dict(values["options"], "options");
  SessionOptions options;
  for_each_option(options, [&]<class T>(const char* key, T& value) {
    if (settings.contains(key)) value = from_plain<T>(settings[key], key);
  });
  Loans loans;
  NamedArrays state;
  for (const auto [key, array] : as_dict(values["state"], "state")) {
    const ValueInfo info{.name = from_plain<std::string>(key, "an input's name"),
                         .dtype = dtype_meant_by(array.attr("dtype")).value_or(DType::f32)};
    state.emplace_back(info.name, loans.input(array, info));
  }
  return to_python(in_session([&] { return resume(model, options, state); }));
}

/// `copy` serves `copy.copy` and `copy.deepcopy`, which would otherwise go through a pickle.
template <class T, class Copy>
void make_picklable(const char* reducer, const Copy& copy) {
  nb::borrow<nb::class_<T>>(nb::type<T>())
      .def("__reduce_ex__",
           [reducer](nb::handle self, int protocol) {
             return nb::module_::import_("tercel._pickling").attr(reducer)(self, protocol);
           })
      .def("__copy__", copy)
      .def("__deepcopy__", [copy](nb::handle self, nb::handle) { return copy(self); });
}

}  // namespace

void bind_pickling(nb::module_& module) {
  make_picklable<Model>("reduce_model", [](nb::handle self) { return nb::borrow(self); });
  make_picklable<Runner>("reduce_session", [](nb::handle self) { return self.attr("clone")(); });
  module.def("_model_values", model_values);
  module.def("_model_from", model_from);
  module.def("_session_values", session_values);
  module.def("_session_from", session_from);
  module.def(
      "share_weights",
      [](nb::handle group) {
        const std::string name = group.is_none() ? "" : as_string(group, "group");
        without_gil([&] { share_weights(name); });
      },
      "group"_a.none(), share_doc);
}

}  // namespace tercel::python
