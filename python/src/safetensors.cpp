#include "tercel/safetensors.h"

#include "bindings.h"
#include "define.h"
#include "gil.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* save_doc = R"(Writes a dict of tensors or NumPy arrays, in its order.

Whatever fails, `path` holds either its old contents or all the new ones.)";

nb::dict load_file(Any path, Any device) {
  const Safetensors contents = without_gil(
      [file = as_path(path), name = as_device(device)] { return load_safetensors(file, name); });
  return to_python(contents.tensors);
}

nb::dict read_metadata(Any path) {
  const auto entries = without_gil([file = as_path(path)] { return safetensors_metadata(file); });
  nb::dict metadata;
  for (const auto& [key, value] : entries) metadata[to_python(key)] = to_python(value);
  return metadata;
}

void save_file(Any tensors, Any path, Any metadata) {
  Safetensors contents;
  for (const auto [key, value] : as_dict(tensors, "tensors")) {
    const std::string name = as_text_element(key, "a tensor's name");
    contents.tensors.emplace_back(name, as_tensor(value, fmt::format("{:?}", name)));
  }
  if (!metadata.is_none()) {
    for (const auto [key, value] : as_dict(metadata, "metadata")) {
      contents.metadata[as_text_element(key, "a key of the metadata")] =
          as_text_element(value, "a value of the metadata");
    }
  }
  without_gil([&, file = as_path(path)] { save_safetensors(file, contents); });
}

}  // namespace

void bind_safetensors(nb::module_& module) {
  module.def("load_safetensors", load_file, "path"_a, nb::kw_only(), "device"_a = nb::none(),
             "The file's tensors by name, in its order. They do not depend on the file.");
  module.def("safetensors_metadata", read_metadata, "path"_a, "Reads only the file's header.");
  module.def("save_safetensors", save_file, "tensors"_a, "path"_a, "metadata"_a = nb::none(),
             save_doc);
}

}  // namespace tercel::python
