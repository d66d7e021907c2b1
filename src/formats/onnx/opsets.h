#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/message.h"

namespace tercel::onnx {

/// The version of each domain that a model or a function imports.
class Opsets {
 public:
  /// `outer` has the domains that a function does not import itself.
  explicit Opsets(const std::vector<Message>& imports, const Opsets* outer = nullptr);
  static Opsets of_model(const Message& model);

  /// Throws if there is none, or it is newer than Tercel.
  int version_of(std::string_view domain) const;

  /// Such as "ONNX, opset 17".
  std::string format() const;

 private:
  std::map<std::string_view, int64_t> versions_;
  const Opsets* outer_;
};

}  // namespace tercel::onnx
