#include "formats/openvino/port_map.h"

#include <limits>

#include "core/fail.h"

namespace tercel::openvino {
namespace {

std::optional<Slicing> slicing_of(Element entry) {
  if (!entry.attribute("axis")) return std::nullopt;
  const int64_t stride = integer_of(entry, "stride", 1);
  const int64_t length = integer_of(entry, "part_size", 1);
  if (length < 1 || (stride != length && stride != -length)) {
    fail(ErrorCode::unsupported, "its slices of length {} lie {} apart, and not end to end", length,
         stride);
  }
  return Slicing{integer_of(entry, "axis"), integer_of(entry, "start", stride > 0 ? 0 : -1),
                 integer_of(entry, "end", stride > 0 ? -1 : 0), stride};
}

}  // namespace

PortMap::PortMap(Element layer, const char* body, const char* map)
    : body_(layer.child(body)), map_(layer.child(map)) {
  if (!body_) fail(ErrorCode::invalid_model, "it has no <{}>", body);
  for (const Element inner : body_.child("layers").children("layer")) {
    if (text_of(inner, "type") == "Result")
      outputs_.emplace(integer_of(inner, "id"), outputs_.size());
  }
  for (const Element entry : map_.children("input")) {
    // A counter may have a second entry, for an operand that it does not use.
    Element& known = inputs_[integer_of(entry, "internal_layer_id")];
    if (text_of(known, "purpose") != "current_iteration") known = entry;
  }
  for (const Element edge : layer.child("back_edges").children("edge")) {
    back_edges_.emplace(integer_of(edge, "to-layer"), edge);
  }
}

size_t PortMap::output_at(Element entry, const char* attribute) const {
  const int64_t id = integer_of(entry, attribute);
  const auto found = outputs_.find(id);
  if (found == outputs_.end()) fail(ErrorCode::invalid_model, "its body has no Result {}", id);
  return found->second;
}

Wiring::Feed PortMap::feed_of(int64_t parameter) const {
  const auto found = inputs_.find(parameter);
  if (found == inputs_.end()) fail(ErrorCode::invalid_model, "no port map feeds it");
  const Element entry = found->second;
  if (text_of(entry, "purpose") == "current_iteration") return {};
  const int64_t operand = integer_of(entry, "external_port_id");
  if (operand < 0 || operand > std::numeric_limits<int>::max()) {
    fail(ErrorCode::invalid_model, "it cannot be fed from the port {}", operand);
  }
  Wiring::Feed feed{static_cast<int>(operand), slicing_of(entry)};
  if (const auto edge = back_edges_.find(parameter); edge != back_edges_.end()) {
    feed.carried = output_at(edge->second, "from-layer");
  }
  return feed;
}

std::vector<Wiring::Yield> PortMap::yields() const {
  std::map<int64_t, Element> by_port;
  for (const Element entry : map_.children("output")) {
    if (const int64_t port = integer_of(entry, "external_port_id"); port >= 0)
      by_port[port] = entry;
  }
  std::vector<Wiring::Yield> yields;
  yields.reserve(by_port.size());
  for (const auto& [port, entry] : by_port) {
    yields.push_back({output_at(entry, "internal_layer_id"), slicing_of(entry)});
  }
  return yields;
}

std::optional<size_t> PortMap::condition() const {
  const Element entry = map_.find_child_by_attribute("output", "purpose", "execution_condition");
  return entry ? std::optional(output_at(entry, "internal_layer_id")) : std::nullopt;
}

}  // namespace tercel::openvino
