#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "formats/onnx/message.h"

namespace tercel::onnx {

/// The functions that a model defines, which its nodes may use as operators.
class Functions {
 public:
  explicit Functions(const Message& model);

  /// The `FunctionProto` that a node calls, or null.
  const Message* find(const Message& node) const;

 private:
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Message> functions_;
};

}  // namespace tercel::onnx
