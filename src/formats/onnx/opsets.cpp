#include "formats/onnx/opsets.h"

#include "core/fail.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/nodes.h"

namespace tercel::onnx {

Opsets::Opsets(const std::vector<Message>& imports, const Opsets* outer) : outer_(outer) {
  for (const Message& opset : imports) {
    versions_[canonical_domain(opset.text(field::opset::domain))] =
        opset.integer(field::opset::version);
  }
}

Opsets Opsets::of_model(const Message& model) {
  Opsets opsets(model.messages(field::model::opset_import));
  // Operator sets came with IR version 3.
  if (model.integer(field::model::ir_version) < 3) opsets.versions_.try_emplace("", 1);
  if (opsets.versions_.empty()) {
    fail(ErrorCode::invalid_model, "it imports no operator set; is it a truncated download?");
  }
  return opsets;
}

int Opsets::version_of(std::string_view domain) const {
  constexpr int64_t newest = 26;  // a later one may change what an operator means
  const auto found = versions_.find(domain);
  if (found == versions_.end() && outer_ != nullptr) return outer_->version_of(domain);
  if (found == versions_.end() || found->second < 1) {
    fail(ErrorCode::invalid_model, "the model imports no version of its domain {:?}", domain);
  }
  if (found->second > newest) {
    fail(ErrorCode::unsupported, "it is of opset {}, and the newest that Tercel knows is {}",
         found->second, newest);
  }
  return static_cast<int>(found->second);
}

std::string Opsets::format() const {
  return versions_.contains("") ? fmt::format("ONNX, opset {}", versions_.at("")) : "ONNX";
}

}  // namespace tercel::onnx
