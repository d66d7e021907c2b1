#include "serve/http/inference.h"
#include "serve/http/json_writer.h"
#include "serve/tensors.h"

namespace tercel::serve::http {
namespace {

bool is_binary(const AnswerForm& form, std::string_view output) {
  for (const auto& [name, binary] : form.binary) {
    if (name == output) return binary;
  }
  return form.others_are_binary;
}

}  // namespace

Response encode_response(const ModelInfo& model, const AnswerForm& form,
                         const NamedArrays& outputs) {
  std::string body;
  body.reserve(512);
  append_string(body += R"({"model_name":)", model.name);
  append_string(body += R"(,"model_version":)", model.version);
  if (form.id) append_string(body += R"(,"id":)", *form.id);
  body += R"(,"outputs":[)";
  std::optional<size_t> binary_size;
  for (const auto& [name, array] : outputs) {
    append_string(body += body.back() == '[' ? R"({"name":)" : R"(,{"name":)", name);
    if (datatype_of(array.dtype()).empty()) {
      refuse(Fault::unsupported, "output {} is {}, which the protocol cannot carry",
             in_quotes(name), name_of(array.dtype()));
    }
    append_string(body += R"(,"datatype":)", datatype_of(array.dtype()));
    append_shape(body += R"(,"shape":)", array.shape());
    if (is_binary(form, name)) {
      const size_t size = raw_size(array);
      body += fmt::format(R"(,"parameters":{{"binary_data_size":{}}})", size);
      binary_size = binary_size.value_or(0) + size;
    } else {
      append_elements(body += R"(,"data":)", name, array);
    }
    body += '}';
  }
  body += "]}";
  if (!binary_size) return json_response(std::move(body));

  Response response;
  response.add_header("Content-Type", "application/octet-stream");
  response.add_header("Inference-Header-Content-Length", std::to_string(body.size()));
  body.reserve(body.size() + *binary_size);
  for (const auto& [name, array] : outputs) {
    if (is_binary(form, name)) append_raw(body, array);
  }
  response.body = std::move(body);
  return response;
}

}  // namespace tercel::serve::http
