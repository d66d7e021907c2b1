#include "formats/onnx/nodes.h"

#include <map>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/operators/table.h"

namespace tercel::onnx {
namespace {

struct Uses {
  int64_t count = 0;
  std::string_view first_node;
};

struct Survey {
  const Functions& functions;
  std::set<const Message*> called;
  std::map<std::string, Uses> missing;

  void add(const std::vector<Message>& nodes, int depth) {
    check_nesting(depth);
    for (const Message& node : nodes) {
      const std::string_view op_type = node.text(field::node::op_type);
      if (op_type.empty())
        fail(ErrorCode::invalid_model, "node {:?} has no operator", node_name(node));
      if (const Message* function = functions.find(node)) {
        if (called.insert(function).second)
          add(function->messages(field::function::node), depth + 1);
      } else if (functions.find_custom(node) == nullptr &&
                 find_operator(canonical_domain(node.text(field::node::domain)), op_type) ==
                     nullptr) {
        Uses& uses = missing[operation_of(node)];
        if (uses.count++ == 0) uses.first_node = node_name(node);
      }
      for (const Message& attribute : node.messages(field::node::attribute)) {
        for (const Field subgraphs : {field::attribute::g, field::attribute::graphs}) {
          for (const Message& inner : attribute.messages(subgraphs))
            add(inner.messages(field::graph::node), depth + 1);
        }
      }
    }
  }
};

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

void check_nesting(int depth) {
  // Protobuf's own parser stops at 100 levels of messages, which is 33 of subgraphs.
  constexpr int most = 64;
  if (depth > most) {
    fail(ErrorCode::unsupported,
         "its subgraphs and functions nest more than {} deep, which is Tercel's limit", most);
  }
}

std::string missing_operators(const Message& graph, const Functions& functions) {
  Survey survey{functions};
  survey.add(graph.messages(field::graph::node), 0);
  const std::map<std::string, Uses>& missing = survey.missing;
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
