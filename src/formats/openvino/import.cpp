#include "formats/openvino/import.h"

#include "core/fail.h"
#include "core/memory_budget.h"
#include "formats/openvino/graphs.h"
#include "formats/openvino/layers.h"
#include "formats/openvino/text.h"

namespace tercel::openvino {
namespace {

void parse(const Source& source, pugi::xml_document& document) {
  const std::string_view text = source.bytes();
  constexpr int64_t most_bytes_per_letter = 18;  // "<a/>" becomes a node of 64 bytes
  charge_records(most_bytes_per_letter * std::ssize(text));
  const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size());
  if (result) return;
  if (text.rfind("</net>") == std::string_view::npos) fail_as_truncated(source);
  fail(ErrorCode::invalid_model, "its XML is damaged at byte {} ({})", result.offset,
       result.description());
}

/// Adds the entries of <rt_info>, under names such as "conversion_parameters.framework".
void add_properties(Element group, const std::string& prefix, ModelMetadata& metadata) {
  constexpr size_t longest_prefix = 256;
  for (const Element entry : group.children()) {
    const std::string name = prefix + entry.attribute("name").as_string(entry.name());
    if (const auto value = entry.attribute("value")) metadata.properties[name] = value.value();
    if (name.size() < longest_prefix) add_properties(entry, name + ".", metadata);
  }
}

ModelMetadata read_metadata(Element net) {
  ModelMetadata metadata{.producer = "OpenVINO", .name = std::string(text_of(net, "name"))};
  for (const char* section : {"rt_info", "meta_data"}) {
    add_properties(net.child(section), "", metadata);
  }
  return metadata;
}

}  // namespace

bool recognizes(std::string_view bytes) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  // A declaration and comments may come before the root.
  for (bytes = trimmed(bytes); bytes.starts_with("<?") || bytes.starts_with("<!--");) {
    const std::string_view closing = bytes[1] == '?' ? "?>" : "-->";
    const size_t end = bytes.find(closing);
    if (end == std::string_view::npos) return false;
    bytes = trimmed(bytes.substr(end + closing.size()));
  }
  return bytes.starts_with("<net") && trimmed(bytes.substr(4, 1)).empty();
}

Program import_model(Source& source, const LoadOptions& options) {
  pugi::xml_document document;
  parse(source, document);
  const Element net = document.child("net");
  const int64_t version = integer_of(net, "version");
  if (version != 10 && version != 11) {
    fail(ErrorCode::unsupported,
         "it is OpenVINO IR {}, and Tercel reads versions 10 and 11; convert the original model "
         "with a current OpenVINO",
         version);
  }
  if (!net.child("pre-process").child("channel").empty()) {
    fail(ErrorCode::unsupported, "it subtracts a mean image in <pre-process>, which Tercel lacks");
  }
  expect_known_operators(net, options);
  Program program = read_graphs(net, fmt::format("OpenVINO IR {}", version), source, options);
  program.metadata = read_metadata(net);
  return program;
}

}  // namespace tercel::openvino
