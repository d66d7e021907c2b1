#include "formats/onnx/nodes.h"

#include <map>

#include "core/fail.h"
#include "core/text.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/operators/table.h"

namespace tercel::onnx {
namespace {

// Protobuf's own parser stops at 100 levels of messages, which is 33 of subgraphs.
constexpr int most_nested_graphs = 64;

struct Uses {
  int64_t count = 0;
  std::string_view first_node;
};

void find_missing(const Message& graph, int depth, std::map<std::string, Uses>& missing) {
  if (depth > most_nested_graphs) {
    fail(ErrorCode::unsupported, "its subgraphs nest more than {} deep, which is Tercel's limit",
         most_nested_graphs);
  }
  for (const Message& node : graph.messages(field::graph::node)) {
    const std::string_view op_type = node.text(field::node::op_type);
    if (op_type.empty())
      fail(ErrorCode::invalid_model, "node {:?} has no operator", node_name(node));
    if (find_operator(canonical_domain(node.text(field::node::domain)), op_type) == nullptr) {
      Uses& uses = missing[operation_of(node)];
      if (uses.count++ == 0) uses.first_node = node_name(node);
    }
    for (const Message& attribute : node.messages(field::node::attribute)) {
      for (const Field subgraphs : {field::attribute::g, field::attribute::graphs}) {
        for (const Message& inner : attribute.messages(subgraphs)) {
          find_missing(inner, depth + 1, missing);
        }
      }
    }
  }
}

}  // namespace

std::string_view node_name(const Message& node) {
  if (const std::string_view name = node.text(field::node::name); !name.empty()) return name;
  const std::vector<std::string_view> outputs = node.texts(field::node::output);
  return outputs.empty() ? "" : outputs.front();
}

std::string operation_of(const Message& node) {
  std::string operation(canonical_domain(node.text(field::node::domain)));
  if (!operation.empty()) operation += '.';
  return operation.append(node.text(field::node::op_type));
}

std::string missing_operators(const Message& graph) {
  std::map<std::string, Uses> missing;
  find_missing(graph, 0, missing);
  std::string list;
  for (const auto& [operation, uses] : missing) {
    const std::string nodes =
        uses.count == 1 ? "1 node," : fmt::format("{} nodes, first", uses.count);
    list += fmt::format("{}{} ({} {:?})", list.empty() ? "" : ", ", printable(operation), nodes,
                        uses.first_node);
  }
  if (missing.empty()) return {};
  return fmt::format("{} operator{} that Tercel lacks: {}", missing.size(),
                     missing.size() == 1 ? "" : "s", list);
}

}  // namespace tercel::onnx
