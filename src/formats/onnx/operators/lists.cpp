#include "formats/onnx/operators/lists.h"

#include <fmt/format.h>

#include "core/fail.h"
#include "reference/reference.h"

namespace tercel::onnx {
namespace {

Array list_named(const Call& call, std::string_view name) {
  if (name.ends_with("_tensor")) {
    const auto* tensor = call.find_attribute<Tensor>(name);
    return tensor != nullptr ? reference::evaluate(*tensor).reshaped({tensor->size()}) : Array();
  }
  if (name.find("string") != std::string_view::npos) {
    const auto& strings = list_or_empty<Strings>(call, name);
    return Array::of_strings({std::ssize(strings)}, strings);
  }
  const auto array_of = [](const auto& list) { return Array::of({std::ssize(list)}, list); };
  return name.find("int64") != std::string_view::npos || name.ends_with("_ints")
             ? array_of(list_or_empty<Integers>(call, name))
             : array_of(list_or_empty<Floats>(call, name));
}

}  // namespace

Array find_list(const Call& call, Names names) {
  Array found;
  for (const std::string_view name : names) {
    Array list = list_named(call, name);
    if (list.size() <= 0) continue;
    if (found.has_value()) {
      fail(ErrorCode::invalid_model, "it has more than one of {}", fmt::join(names, ", "));
    }
    found = std::move(list);
  }
  return found;
}

Array one_list(const Call& call, Names names) {
  Array list = find_list(call, names);
  if (!list.has_value()) fail(ErrorCode::invalid_model, "it needs {}", fmt::join(names, " or "));
  return list;
}

void expect_valid(bool holds, std::string_view complaint) {
  if (!holds) fail(ErrorCode::invalid_model, "{}", complaint);
}

}  // namespace tercel::onnx
