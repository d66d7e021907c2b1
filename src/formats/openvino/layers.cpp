#include "formats/openvino/layers.h"

#include <algorithm>

#include "formats/context.h"
#include "formats/missing_operators.h"
#include "formats/openvino/operators/families.h"
#include "formats/openvino/text.h"
#include "program/custom_operator.h"

namespace tercel::openvino {
namespace {

constexpr int newest_opset = 17;

/// The number of the layer's operator set, or 0 if it is from none that Tercel knows.
int opset_of(Element layer) {
  const std::string_view version = text_of(layer, "version");
  // The converters of 2020 wrote these two before any set had them.
  const std::string_view type = text_of(layer, "type");
  if ((type == "GRUCell" || type == "RNNCell") && !version.starts_with("opset")) return 3;
  for (int number = 1; number <= newest_opset; ++number) {
    if (version.starts_with("opset") && version.substr(5) == std::to_string(number)) return number;
  }
  return 0;
}

const Operator* implementation_of(Element layer) {
  return opset_of(layer) > 0 ? find_operator(text_of(layer, "type")) : nullptr;
}

void survey(Element net, const LoadOptions& options, int depth, MissingOperators& missing) {
  check_nesting(depth);
  for (const Element layer : net.child("layers").children("layer")) {
    const std::string_view type = text_of(layer, "type");
    const std::string_view name = text_of(layer, "name");
    if (type.empty()) fail(ErrorCode::invalid_model, "layer {:?} has no type", name);
    if (type == "Parameter" || type == "Const" || type == "Result") continue;
    if (implementation_of(layer) == nullptr && !options.operators.contains(operation_of(layer))) {
      missing.add(operation_of(layer), name);
    }
    for (const char* part : {"body", "then_body", "else_body"}) {
      if (const Element body = layer.child(part)) survey(body, options, depth + 1, missing);
    }
  }
}

}  // namespace

int64_t integer_of(Element element, const char* name, std::optional<int64_t> fallback) {
  if (const auto attribute = element.attribute(name))
    return parse_number<int64_t>(attribute.value());
  if (!fallback) fail(ErrorCode::invalid_model, "<{}> has no {}", element.name(), name);
  return *fallback;
}

std::string operation_of(Element layer) {
  const std::string_view type = text_of(layer, "type");
  if (opset_of(layer) == 0) return fmt::format("{}.{}", text_of(layer, "version"), type);
  const Operator* known = find_operator(type);
  return std::string(known != nullptr ? known->name : type);
}

Step step_of(Element layer, const LoadOptions& options) {
  Step step{.name = std::string(text_of(layer, "name")),
            .operation = operation_of(layer),
            .implementation = implementation_of(layer),
            .version = opset_of(layer)};
  for (const pugi::xml_attribute attribute : layer.child("data").attributes()) {
    step.attributes.emplace_back(attribute.name(), std::string(attribute.value()));
  }
  const auto custom = options.operators.find(step.operation);
  if (custom != options.operators.end()) implement_with(step, custom->second);
  return step;
}

void expect_known_operators(Element net, const LoadOptions& options) {
  MissingOperators missing;
  survey(net, options, 0, missing);
  missing.expect_none();
}

ValueInfo declared_by(Element port) {
  const std::optional<DType> dtype = find_dtype(text_of(port, "precision"));
  ValueInfo info{.dtype = dtype.value_or(DType::f32), .declares_dtype = dtype.has_value()};
  // No <dim> means no axes, or an unknown number of them.
  for (const Element dim : port.children("dim")) {
    if (!info.shape) info.shape.emplace();
    info.shape->push_back(parse_dimension(trimmed(dim.child_value())));
  }
  return info;
}

// OpenVINO's `any_name` is the least. Tracing PyTorch leaves numbers among them, which say nothing.
std::string preferred_name(std::string_view names) {
  std::vector<std::string> all(1);
  for (const char c : names) {
    if (c != ',') {
      all.back() += c;
    } else if (all.back().ends_with('\\')) {
      all.back().back() = c;
    } else {
      all.emplace_back();
    }
  }
  return std::ranges::min(all, {}, [](std::string_view name) {
    return std::pair(name.find_first_not_of("0123456789") == std::string_view::npos, name);
  });
}

}  // namespace tercel::openvino
