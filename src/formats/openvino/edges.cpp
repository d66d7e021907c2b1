#include "formats/openvino/edges.h"

#include "core/fail.h"

namespace tercel::openvino {

Edges::Edges(Element net, ProgramBuilder& builder) {
  for (const Element layer : net.child("layers").children("layer")) {
    for (const Element port : layer.child("output").children("port")) {
      const Port key{integer_of(layer, "id"), integer_of(port, "id")};
      if (!outputs_.try_emplace(key, layer, port, builder.new_slot(text_of(layer, "name")))
               .second) {
        fail(ErrorCode::invalid_model, "port {} of layer {} is there twice", key.second, key.first);
      }
    }
  }
  for (const Element edge : net.child("edges").children("edge")) {
    const Port from{integer_of(edge, "from-layer"), integer_of(edge, "from-port")};
    const Port to{integer_of(edge, "to-layer"), integer_of(edge, "to-port")};
    const auto origin = outputs_.find(from);
    if (origin == outputs_.end()) {
      fail(ErrorCode::invalid_model, "an edge comes from port {} of layer {}, which is not there",
           from.second, from.first);
    }
    origin->second.is_used = true;
    if (!inputs_.emplace(to, &origin->second).second) {
      fail(ErrorCode::invalid_model, "two edges lead to port {} of layer {}", to.second, to.first);
    }
  }
}

std::vector<const Origin*> Edges::operands_of(Element layer) const {
  std::vector<const Origin*> operands;
  for (const Element port : layer.child("input").children("port")) {
    const auto found = inputs_.find({integer_of(layer, "id"), integer_of(port, "id")});
    if (found == inputs_.end()) {
      fail(ErrorCode::invalid_model, "no edge leads to its port {}", integer_of(port, "id"));
    }
    operands.push_back(found->second);
  }
  return operands;
}

std::vector<Origin*> Edges::results_of(Element layer) {
  std::vector<Origin*> results;
  for (const Element port : layer.child("output").children("port")) {
    results.push_back(&outputs_.at({integer_of(layer, "id"), integer_of(port, "id")}));
  }
  return results;
}

}  // namespace tercel::openvino
