#pragma once

// What a <layer> says of itself, and whether Tercel can run it.

#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "program/program.h"

namespace tercel::openvino {

using Element = pugi::xml_node;

/// An attribute, which is empty if it is absent.
inline std::string_view text_of(Element element, const char* name) {
  return element.attribute(name).value();
}
/// Throws if it is absent and has no fallback.
int64_t integer_of(Element element, const char* name, std::optional<int64_t> fallback = {});

/// Such as "Convolution", or "extension.Foo" for one from outside the numbered operator sets.
std::string operation_of(Element layer);

/// The step of a layer, with its attributes as text, but without its operands and results.
Step step_of(Element layer, const LoadOptions& options);

/// Names all that Tercel lacks in `net` and in the bodies of its layers.
void expect_known_operators(Element net, const LoadOptions& options);

/// The type and shape that a <port> declares.
ValueInfo declared_by(Element port);

/// The one to go by among a tensor's `names`. Empty if there is none.
std::string preferred_name(std::string_view names);

}  // namespace tercel::openvino
