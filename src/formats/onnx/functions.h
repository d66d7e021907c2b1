#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "formats/message.h"
#include "tercel/model.h"

namespace tercel::onnx {

/// The functions that a model's nodes may use as operators: its own, and the user's.
class Functions {
 public:
  Functions(const Message& model, const LoadOptions& options);

  /// The user's function for a node, or null.
  const CustomOperator* find_custom(const Message& node) const;
  /// Else the `FunctionProto` that it calls, or null.
  const Message* find(const Message& node) const;

 private:
  const LoadOptions& options_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Message> functions_;
};

}  // namespace tercel::onnx
