#include "formats/openvino/graphs.h"

#include <set>

#include "formats/context.h"
#include "formats/openvino/constants.h"
#include "formats/openvino/edges.h"
#include "formats/openvino/port_map.h"
#include "formats/openvino/text.h"

namespace tercel::openvino {
namespace {

template <class T>
T& only(const std::vector<T*>& ports) {
  if (ports.size() != 1) fail(ErrorCode::invalid_model, "it has {} ports, not one", ports.size());
  return *ports.front();
}

/// A tensor without names goes by its layer's, as they all do in early files of version 10.
std::string name_of(const Origin& origin) {
  std::string name = preferred_name(text_of(origin.port, "names"));
  if (!name.empty()) return name;
  name = text_of(origin.layer, "name");
  if (!origin.port.previous_sibling("port") && !origin.port.next_sibling("port")) return name;
  const int64_t first = integer_of(origin.port.parent().child("port"), "id");
  return fmt::format("{}.{}", name, static_cast<uint64_t>(integer_of(origin.port, "id")) - first);
}

ValueInfo declared_input(const Origin& origin) {
  const Element data = origin.layer.child("data");
  ValueInfo info = declared_by(origin.port);
  info.name = name_of(origin);
  if (!data.attribute("shape").empty()) info.shape = parse_shape(text_of(data, "shape"));
  return info;
}

/// Makes the names of a model's inputs, or of its outputs, differ.
class DistinctNames {
 public:
  ValueInfo operator()(ValueInfo info) {
    while (!taken_.insert(info.name).second) info.name += fmt::format("#{}", taken_.size());
    return info;
  }

 private:
  std::set<std::string> taken_;
};

class GraphReader {
 public:
  GraphReader(ProgramBuilder& builder, Constants& constants, const LoadOptions& options)
      : builder_(builder), constants_(constants), options_(options) {}

  /// Gives the program's state.
  std::map<std::string, std::string> read_model(Element net) {
    for (auto& [slot, info] : read_graph(net, [&](Origin& origin) { add_input(origin); })) {
      builder_.add_output(slot, output_names_(std::move(info)));
    }
    std::map<std::string, std::string> state;
    for (auto& [variable, output] : assigned_) {
      const auto input = variables_.extract(variable);
      if (!input) {
        fail(ErrorCode::invalid_model, "the variable {:?} is assigned more often than it is read",
             variable);
      }
      output.info.name = variable + ".next";
      const ValueInfo info = output_names_(output.info);
      builder_.add_output(output.slot, info);
      state[info.name] = input.mapped();
    }
    return state;
  }

 private:
  struct Output {
    Slot slot;
    ValueInfo info;
  };

  /// Gives the graph's outputs. `define` is called first, on the value of each Parameter.
  std::vector<Output> read_graph(Element net, const std::function<void(Origin&)>& define) {
    Edges edges(net, builder_);
    const auto for_each_layer = [&](const auto& read) {
      for (const Element layer : net.child("layers").children("layer")) {
        reading("layer", text_of(layer, "name"), [&] { read(layer, text_of(layer, "type")); });
      }
    };
    for_each_layer([&](Element layer, std::string_view type) {
      if (type == "Parameter") define(only(edges.results_of(layer)));
    });
    std::vector<Output> outputs;
    for_each_layer([&](Element layer, std::string_view type) {
      if (type == "Const") {
        add_constant(only(edges.results_of(layer)));
      } else if (type == "Result") {
        outputs.push_back(output_of(layer, only(edges.operands_of(layer))));
      } else if (type != "Parameter") {
        add_step(layer, edges);
      }
    });
    return outputs;
  }

  void add_input(const Origin& origin) {
    ValueInfo info = declared_input(origin);
    const auto type = origin.layer.child("data").attribute("element_type");
    info.dtype = parse_dtype(type.as_string(origin.port.attribute("precision").value()));
    info.declares_dtype = true;
    builder_.add_input(origin.slot, input_names_(std::move(info)));
  }

  void add_constant(const Origin& origin) {
    const Tensor value = constants_.read(origin.layer);
    builder_.add_constant(origin.slot, value);
    if (is_float(value.dtype()) && value.size() > 1) builder_.add_weight(origin.slot);
  }

  static Output output_of(Element result, const Origin& origin) {
    Output output{origin.slot, declared_by(origin.port)};
    output.info.name = preferred_name(text_of(result, "output_names"));
    if (output.info.name.empty()) output.info.name = name_of(origin);
    return output;
  }

  void add_step(Element layer, Edges& edges) {
    Step step = step_of(layer, options_);
    for (const Origin* operand : edges.operands_of(layer)) step.inputs.push_back(operand->slot);
    for (const Origin* result : edges.results_of(layer)) {
      step.outputs.push_back(result->is_used ? result->slot : left_out);
    }
    if (!options_.operators.contains(step.operation)) {
      if (step.operation == "If") add_branches(layer, step);
      if (step.operation == "Loop" || step.operation == "TensorIterator") add_body(layer, step);
      if (step.operation == "ReadValue") read_variable(layer, only(edges.results_of(layer)), step);
      if (step.operation == "Assign") {
        assigned_.emplace_back(variable_of(layer),
                               output_of(layer, only(edges.operands_of(layer))));
      }
      if (step.operation == "BatchNormInference" && step.inputs.size() == 5) {
        for (const int statistic : {3, 4}) builder_.freeze(step.inputs[statistic]);
      }
    }
    builder_.add_step(std::move(step));
  }

  static Slot operand_of(const Step& step, const Wiring::Feed& feed) {
    if (feed.operand < 0 || feed.operand >= std::ssize(step.inputs)) {
      fail(ErrorCode::invalid_model, "it is fed from a port that is not there");
    }
    return step.inputs[feed.operand];
  }

  // A branch reads the values around it, which leaves the step with its condition alone.
  void add_branches(Element layer, Step& step) {
    for (const auto& [body, map] :
         {std::pair("then_body", "then_port_map"), std::pair("else_body", "else_port_map")}) {
      const PortMap ports(layer, body, map);
      const std::vector<Output> outputs = open_body(ports, [&](Origin& origin) {
        origin.slot = operand_of(step, ports.feed_of(integer_of(origin.layer, "id")));
      });
      for (const Wiring::Yield& yield : ports.yields()) {
        builder_.add_output(outputs[yield.output].slot, outputs[yield.output].info);
      }
      step.attributes.emplace_back(body, builder_.end_region());
    }
    step.inputs.resize(1, left_out);
  }

  void add_body(Element layer, Step& step) {
    const PortMap ports(layer, "body", "port_map");
    Wiring wiring{.yields = ports.yields(), .condition = ports.condition()};
    const std::vector<Output> outputs = open_body(ports, [&](Origin& origin) {
      const Wiring::Feed feed = ports.feed_of(integer_of(origin.layer, "id"));
      if (feed.operand >= 0 && !feed.slicing && !feed.carried) {
        origin.slot = operand_of(step, feed);
      } else {
        builder_.add_input(origin.slot, declared_input(origin));
        wiring.feeds.push_back(feed);
      }
    });
    for (const auto& [slot, info] : outputs) builder_.add_output(slot, info);
    step.attributes.emplace_back("body", builder_.end_region());
    step.kept->value = std::make_shared<const Wiring>(std::move(wiring));
  }

  std::vector<Output> open_body(const PortMap& ports, const std::function<void(Origin&)>& define) {
    builder_.begin_region();
    ++depth_;
    std::vector<Output> outputs = read_graph(ports.body(), define);
    --depth_;
    return outputs;
  }

  // A variable becomes an optional input, and an output that sessions feed back into it.

  std::string variable_of(Element layer) const {
    if (depth_ > 0) fail(ErrorCode::unsupported, "Tercel has no variables inside a body");
    return std::string(text_of(layer.child("data"), "variable_id"));
  }

  void read_variable(Element layer, const Origin& value, Step& step) {
    const std::string variable = variable_of(layer);
    const DType dtype = parse_dtype(text_of(value.port, "precision"));
    const ValueInfo info = input_names_({variable, dtype});
    if (!variables_.emplace(variable, info.name).second) {
      fail(ErrorCode::invalid_model, "another layer reads the variable {:?} too", variable);
    }
    const Slot slot = builder_.new_slot(text_of(layer, "name"));
    builder_.add_constant(slot, constant(Array::zeros(dtype, unset_variable)));
    builder_.add_input(slot, info);
    step.inputs.insert(step.inputs.begin(), slot);
  }

  ProgramBuilder& builder_;
  Constants& constants_;
  const LoadOptions& options_;
  DistinctNames input_names_;
  DistinctNames output_names_;
  std::map<std::string, std::string> variables_;  // and their inputs
  std::vector<std::pair<std::string, Output>> assigned_;
  int depth_ = 0;
};

}  // namespace

Program read_graphs(Element net, std::string format, Source& source, const LoadOptions& options) {
  ProgramBuilder builder(std::move(format));
  Constants constants(net, source);
  auto state = GraphReader(builder, constants, options).read_model(net);
  Program program = std::move(builder).finish();
  program.state = std::move(state);
  return program;
}

}  // namespace tercel::openvino
