#include "openvino/ports.h"

#include <set>

#include "support/failure.h"

namespace tercel::plugin::ov {
namespace {

std::string name_of(ConstPort* port) {
  char* name = nullptr;
  port_get_any_name.unchecked(port, &name);
  return take_text(name);
}

std::optional<std::vector<int64_t>> declared_shape(ConstPort* port) {
  const auto fixed = [](Interval x) { return x.min == x.max ? x.min : -1; };
  PartialShape shape{};
  port_get_partial_shape(port, &shape);
  std::optional<std::vector<int64_t>> extents;
  if (const int64_t rank = fixed(shape.rank); rank >= 0)
    std::transform(shape.dims, shape.dims + rank, extents.emplace(rank).begin(), fixed);
  partial_shape_free.unchecked(&shape);
  return extents;
}

/// A port may have many names, and the C interface tells only the first. Ports that share that one
/// hold the same values.
std::optional<size_t> position_of(const std::string& name, std::span<const Port> own, Model* model,
                                  const PortFunctions& side) {
  Owned<ConstPort> port;
  if (side.by_name.unchecked(model, name.c_str(), port.out()) != Status{}) return std::nullopt;
  const auto found = std::ranges::find(own, name_of(port), &Port::name);
  return found != own.end() ? std::optional<size_t>(found - own.begin()) : std::nullopt;
}

}  // namespace

std::vector<Port> ports_of(Model* model, const PortFunctions& side) {
  size_t count = 0;
  side.size(model, &count);
  std::vector<Port> ports;
  for (size_t i = 0; i < count; ++i) {
    Owned<ConstPort> port;
    ElementType type{};
    side.by_index(model, i, port.out());
    port_get_element_type(port, &type);
    ports.push_back({name_of(port), type_of(type), declared_shape(port)});
    if (ports.back().type == TERCEL_PLUGIN_NO_TYPE) {
      fail(TERCEL_PLUGIN_UNSUPPORTED,
           "\"{}\" holds strings, elements of less than a byte, or those of no certain type",
           ports.back().name);
    }
  }
  return ports;
}

void name_ports(std::vector<Port>& ports, std::string_view side) {
  std::set<std::string> taken{""};
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!taken.insert(ports[i].name).second) ports[i].name = fmt::format("{}_{}", side, i);
  }
}

std::vector<std::optional<size_t>> match_ports(std::span<const Port> wanted,
                                               std::span<const Port> own, Model* model,
                                               const PortFunctions& side,
                                               std::string_view encoding) {
  // The other formats put their ports in an order, and need not name them.
  const bool has_order = encoding != "tensorflow" && wanted.size() == own.size();
  std::vector<std::optional<size_t>> positions;
  for (const Port& port : wanted) {
    std::optional<size_t> position;
    // In TFLite, Tercel goes by the signature's names, and OpenVINO by the tensors'.
    if (encoding != "tflite") position = position_of(port.name, own, model, side);
    if (encoding == "tensorflow" && !position)
      position = position_of(port.name + ":0", own, model, side);
    if (has_order && !position) position = positions.size();
    positions.push_back(position);
  }
  return positions;
}

}  // namespace tercel::plugin::ov
