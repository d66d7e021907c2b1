#include "plugins/referred_files.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "formats/onnx/fields.h"
#include "formats/source.h"

namespace tercel::plugins {
namespace {

namespace fs = std::filesystem;
namespace field = onnx::field;
using Locations = std::set<std::string, std::less<>>;

/// Visits every place in an ONNX model that can hold a tensor.
class ExternalData {
 public:
  explicit ExternalData(const Message& model) {
    graph(model.message(field::model::graph));
    for (const Message& function : model.messages(field::model::functions)) {
      for (const Message& x : function.messages(field::function::node)) node(x);
      for (const Message& x : function.messages(field::function::attribute_proto)) attribute(x);
    }
  }

  Locations locations;

 private:
  // Fields that no operator of Tercel's takes.
  static constexpr Field attribute_tensors = 10, attribute_sparse_tensors = 23;
  static constexpr int most_depth = 64;

  void graph(const Message& message) {
    if (++depth_ > most_depth)
      fail(ErrorCode::unsupported, "its graphs are nested more than {} deep", most_depth);
    for (const Message& x : message.messages(field::graph::initializer)) tensor(x);
    for (const Message& x : message.messages(field::graph::sparse_initializer)) sparse_tensor(x);
    for (const Message& x : message.messages(field::graph::node)) node(x);
    --depth_;
  }

  void node(const Message& message) {
    for (const Message& x : message.messages(field::node::attribute)) attribute(x);
  }

  void attribute(const Message& message) {
    using namespace field::attribute;
    tensor(message.message(t));
    sparse_tensor(message.message(field::attribute::sparse_tensor));
    if (message.has(g)) graph(message.message(g));
    for (const Message& x : message.messages(attribute_tensors)) tensor(x);
    for (const Message& x : message.messages(attribute_sparse_tensors)) sparse_tensor(x);
    for (const Message& x : message.messages(graphs)) graph(x);
  }

  void sparse_tensor(const Message& message) {
    tensor(message.message(field::sparse_tensor::values));
    tensor(message.message(field::sparse_tensor::indices));
  }

  void tensor(const Message& message) {
    if (message.integer(field::tensor::data_location) == 0) return;
    for (const Message& entry : message.messages(field::tensor::external_data)) {
      if (entry.text(field::string_entry::key) == "location")
        locations.emplace(entry.text(field::string_entry::value));
    }
  }

  int depth_ = 0;
};

Locations variables_of(const Source& model) {
  Locations locations;
  std::error_code error;
  for (fs::directory_iterator entry(model.path()->parent_path() / "variables", error), end;
       entry != end; entry.increment(error)) {
    if (entry->path().stem() == "variables")
      locations.insert("variables" / entry->path().filename());
  }
  return locations;
}

Locations locations_in(const Source& model, const ModelOrigin& origin) {
  const Encoding encoding = origin.options.encoding;
  if (encoding == Encoding::onnx) return ExternalData(Message(model.bytes())).locations;
  // The other formats only have names by custom, which a list of files overrides.
  if (model.path() == nullptr || origin.parts.size() > 1) return {};
  if (encoding == Encoding::tensorflow && is_saved_model(model.bytes())) return variables_of(model);
  const std::string weights = model.path()->filename().replace_extension(".bin");
  if (encoding == Encoding::openvino && model.has_beside(weights)) return {weights};
  return {};
}

}  // namespace

ModelOrigin with_referred_files(ModelOrigin origin) {
  Source model(origin.parts.front().file);
  Locations missing = locations_in(model, origin);
  for (const ModelOrigin::Part& part : origin.parts) {
    if (!part.location.empty()) missing.erase(part.location);
  }
  for (const std::string& location : missing)
    origin.parts.push_back({location, model.open_beside(location).file()});
  return origin;
}

}  // namespace tercel::plugins
