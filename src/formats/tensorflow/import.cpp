#include "formats/tensorflow/import.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/tensorflow/fields.h"
#include "formats/tensorflow/lowering.h"

namespace tercel::tensorflow {
namespace {

// The schema's version, and the tag of the first meta graph.
constexpr std::string_view saved_model_start = "\x08\x01\x12";
// The tag of a field 1 that is a message or a string, which happens to be a line feed.
constexpr std::string_view first_field = "\n";

/// What follows `tag` and a length, even if it is cut short. Empty if the bytes begin otherwise.
std::string_view inside(std::string_view bytes, std::string_view tag) {
  if (!bytes.starts_with(tag)) return {};
  bytes.remove_prefix(tag.size());
  const auto* last = std::ranges::find_if(bytes, [](unsigned char byte) { return byte < 0x80; });
  return last == bytes.end() ? std::string_view() : bytes.substr(last - bytes.begin() + 1);
}

bool is_saved_model(std::string_view bytes) {
  return inside(bytes, saved_model_start).starts_with(first_field);
}

/// The first node has a name and then an operator.
bool is_graph(std::string_view bytes) {
  const std::string_view node = inside(bytes, first_field);
  const std::string_view name = inside(node, first_field);
  const size_t end = name.find('\x12', 1);
  return end != std::string_view::npos &&
         !Message(node.substr(0, node.size() - name.size() + end)).is_cut_short();
}

/// The one that is tagged for serving and nothing else, if there is such a one.
Message serving_graph(const Message& model) {
  const std::vector<Message> graphs = model.messages(field::saved_model::meta_graphs);
  return std::ranges::min(graphs, {}, [](const Message& graph) {
    const std::vector<std::string_view> tags =
        graph.message(field::meta_graph::meta_info_def).texts(field::meta_info::tags);
    return std::pair(std::ranges::count(tags, "serve") == 0, tags.size());
  });
}

Program import_saved_model(const Message& model, Source& source, const LoadOptions& options) {
  const Message meta_graph = serving_graph(model);
  Library library(meta_graph.message(field::meta_graph::graph_def), source);
  const Interface interface = interface_of_signature(meta_graph, library.main(), options.signature);
  Program program = lower(library, interface, source, options, "TensorFlow SavedModel");
  program.metadata.producer =
      fmt::format("TensorFlow {}", meta_graph.message(field::meta_graph::meta_info_def)
                                       .text(field::meta_info::tensorflow_version));
  return program;
}

}  // namespace

bool recognizes(std::string_view bytes) { return is_saved_model(bytes) || is_graph(bytes); }

Program import_model(Source& source, const LoadOptions& options) {
  const Message model(source.bytes());
  if (model.is_cut_short()) fail_as_truncated(source);
  if (is_saved_model(source.bytes())) return import_saved_model(model, source, options);
  require(source.companions().empty(), "a GraphDef comes in one file");
  Library library(model, source);
  return lower(library, interface_of_graph(model, library.main(), options.signature), source,
               options, "TensorFlow GraphDef");
}

}  // namespace tercel::tensorflow
