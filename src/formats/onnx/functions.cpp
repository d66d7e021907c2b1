#include "formats/onnx/functions.h"

#include "core/fail.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/nodes.h"

namespace tercel::onnx {

Functions::Functions(const Message& model, const LoadOptions& options) : options_(options) {
  using namespace field::function;
  for (const Message& function : model.messages(field::model::functions)) {
    const std::tuple key{canonical_domain(function.text(domain)), function.text(name),
                         function.text(overload)};
    if (!functions_.emplace(key, function).second) {
      fail(ErrorCode::invalid_model, "the function {:?} is defined twice", function.text(name));
    }
  }
}

const CustomOperator* Functions::find_custom(const Message& node) const {
  if (options_.operators.empty()) return nullptr;
  const auto found = options_.operators.find(operation_of(node));
  return found != options_.operators.end() ? &found->second : nullptr;
}

const Message* Functions::find(const Message& node) const {
  using namespace field::node;
  if (functions_.empty() || find_custom(node) != nullptr) return nullptr;
  const auto found = functions_.find(
      {canonical_domain(node.text(domain)), node.text(op_type), node.text(overload)});
  return found != functions_.end() ? &found->second : nullptr;
}

}  // namespace tercel::onnx
