#include "formats/onnx/nodes.h"

#include <set>

#include "core/fail.h"
#include "formats/context.h"
#include "formats/missing_operators.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/operators/table.h"

namespace tercel::onnx {
namespace {

struct Survey {
  const Functions& functions;
  std::set<const Message*> called;
  MissingOperators missing;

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
        missing.add(operation_of(node), node_name(node));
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

void expect_known_operators(const Message& graph, const Functions& functions) {
  Survey survey{functions};
  survey.add(graph.messages(field::graph::node), 0);
  survey.missing.expect_none();
}

}  // namespace tercel::onnx
