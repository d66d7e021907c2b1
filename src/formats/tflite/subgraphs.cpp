#include "formats/tflite/subgraphs.h"

#include <algorithm>
#include <set>

#include "formats/context.h"
#include "formats/missing_operators.h"
#include "formats/tflite/builtins.h"
#include "formats/tflite/fields.h"
#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/variables.h"
#include "program/custom_operator.h"

namespace tercel::tflite {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// Fused operators join their names with semicolons.
std::string_view short_name(const Table& tensor) {
  const std::string_view name = tensor.text(field::tensor::name);
  return name.substr(0, name.find(';'));
}

/// What all the subgraphs of a model share.
struct Library {
  Library(const Table& model, const Source& source, const LoadOptions& load_options)
      : options(load_options),
        subgraphs(model.tables(field::model::subgraphs)),
        codes(model.tables(field::model::operator_codes)),
        buffers(model, source) {}

  std::string operation(const Table& node) const {
    return operation_of(entry(codes, node.number<uint32_t>(field::node::code), "operator code"));
  }

  /// Another signature's subgraphs, such as those that train, may use anything.
  void expect_known_operators(int64_t first) const {
    MissingOperators missing;
    std::set seen{first};
    for (Integers pending{first}; !pending.empty();) {
      const Table& subgraph = entry(subgraphs, pending.back(), "subgraph");
      pending.pop_back();
      const std::vector<Table> tensors = subgraph.tables(field::subgraph::tensors);
      for (const Table& node : subgraph.tables(field::subgraph::operators)) {
        const std::string name = operation(node);
        if (!options.operators.contains(name) && operator_table().find(name) == nullptr) {
          const Integers outputs = node.list<int32_t>(field::node::outputs);
          missing.add(name,
                      outputs.empty() ? "" : short_name(entry(tensors, outputs[0], "tensor")));
        }
        for (const auto& option : read_options(node, name)) {
          if (names_subgraph(option) && seen.insert(std::get<int64_t>(option.second)).second)
            pending.push_back(std::get<int64_t>(option.second));
        }
      }
    }
    missing.expect_none();
  }

  const LoadOptions& options;
  std::vector<Table> subgraphs;
  std::vector<Table> codes;
  Buffers buffers;
  ProgramBuilder builder{"TFLite"};
  Variables variables{builder};
};

/// One use of a subgraph. Its operators are in an order in which they can run.
class SubgraphReader {
 public:
  enum class Role : uint8_t { entry_point, initializer, region };

  SubgraphReader(Library& library, int64_t index, Role role, int depth)
      : library_(library),
        builder_(library.builder),
        subgraph_(entry(library.subgraphs, index, "subgraph")),
        role_(role),
        depth_(depth) {
    check_nesting(depth);
    for (const Table& tensor : subgraph_.tables(field::subgraph::tensors)) {
      values_.push_back({tensor});
    }
  }

  void read(std::span<const Port> inputs, std::span<const Port> outputs) {
    for (const Port& port : inputs) builder_.add_input(define(at(port.index)), declare(port));
    for (const Table& node : subgraph_.tables(field::subgraph::operators)) read_node(node);
    for (const Port& port : outputs) {
      const ValueInfo info = declare(port);
      const Slot slot = use(at(port.index));
      if (slot == left_out) fail(ErrorCode::unsupported, "output {:?} is a variable", port.name);
      builder_.add_output(slot, info);
    }
  }

 private:
  struct Value {
    Table tensor;
    Slot slot = left_out;
    Slot imaginary = left_out;
    Tensor elements;
    std::optional<ops::Quantization> quantization;
    std::string variable;  ///< The one that it is a handle to.
  };
  using Values = std::vector<Value*>;  // null where one is left out

  Value& at(int64_t index) { return entry(values_, index, "tensor"); }

  Values values_in(const Table& node, int list) {
    Values values;
    for (const int64_t index : node.list<int32_t>(list)) {
      values.push_back(index == -1 ? nullptr : &at(index));
    }
    return values;
  }

  static Value& required(const Values& values, int position) {
    Value* value = entry(values, position, "operand");
    require(value != nullptr, "its operand {} is left out", position);
    return *value;
  }

  static ValueInfo declare(const Port& port) {
    return reading("tensor", port.name, [&] { return declaration_of(port.tensor, port.name); });
  }

  Slot define(Value& value) {
    require(value.slot == left_out, "tensor {:?} is written twice", short_name(value.tensor));
    return value.slot = builder_.new_slot(short_name(value.tensor));
  }

  /// A recurrent layer's state is left out, and so starts at zero.
  Slot use(Value& value) {
    if (value.slot != left_out || value.tensor.flag(field::tensor::is_variable)) return value.slot;
    reading("tensor", short_name(value.tensor), [&] {
      value.elements = library_.buffers.elements_of(value.tensor);
      require(static_cast<bool>(value.elements), "it is read before anything writes it");
    });
    builder_.add_constant(define(value), value.elements);
    if (is_float(value.elements.dtype()) && value.elements.rank() > 0)
      builder_.add_weight(value.slot);
    return value.slot;
  }

  void read_node(const Table& node) {
    const Values inputs = values_in(node, field::node::inputs);
    const Values outputs = values_in(node, field::node::outputs);
    Step step{.operation = library_.operation(node)};
    step.name = outputs.empty() || !outputs[0] ? step.operation : short_name(outputs[0]->tensor);
    reading("node", std::string(step.name), [&] {
      step.attributes = read_options(node, step.operation);
      if (is_among(step.operation,
                   {"ASSIGN_VARIABLE", "CALL_ONCE", "READ_VARIABLE", "VAR_HANDLE"})) {
        follow_variable(step, inputs, outputs);
      } else {
        implement(step, inputs, outputs);
        connect(std::move(step), inputs, outputs);
      }
    });
  }

  void follow_variable(const Step& step, const Values& inputs, const Values& outputs) {
    Variables& variables = library_.variables;
    if (step.operation == "VAR_HANDLE") {
      const auto& container = std::get<std::string>(step.attributes[0].second);
      required(outputs, 0).variable = (container.empty() ? "" : container + "/") +
                                      std::get<std::string>(step.attributes[1].second);
    } else if (step.operation == "READ_VARIABLE") {
      required(outputs, 0).slot = variables.read(required(inputs, 0).variable);
    } else if (role_ == Role::region) {
      fail(ErrorCode::unsupported, "Tercel cannot change a variable inside a branch or a loop");
    } else if (step.operation == "CALL_ONCE") {
      const auto index = std::get<int64_t>(step.attributes[0].second);
      SubgraphReader(library_, index, Role::initializer, depth_ + 1).read({}, {});
    } else if (const Slot value = use(required(inputs, 1)); role_ == Role::initializer) {
      variables.initialize(required(inputs, 0).variable, required(inputs, 1).elements);
    } else {
      require(value != left_out, "it assigns a recurrent layer's state");
      variables.assign(required(inputs, 0).variable, value);
    }
  }

  void implement(Step& step, const Values& inputs, const Values& outputs) {
    const auto& custom = library_.options.operators;
    if (const auto found = custom.find(step.operation); found != custom.end()) {
      implement_with(step, found->second);
      return;
    }
    step.implementation = operator_table().find(step.operation);
    for (auto& option : step.attributes) {
      if (names_subgraph(option)) option.second = read_region(std::get<int64_t>(option.second));
    }
    note_quantizations(step, inputs, Side::input);
    note_quantizations(step, outputs, Side::output);
    if (is_among(step.operation,
                 {"ARG_MAX", "ARG_MIN", "BITCAST", "CAST", "SHAPE", "TOPK_V2", "UNIQUE"})) {
      const Value& result = required(outputs, static_cast<int>(outputs.size()) - 1);
      step.attributes.emplace_back("type", std::string(name_of(element_type(result.tensor))));
    }
  }

  static void note_quantizations(Step& step, const Values& values, Side side) {
    for (int i = 0; i < std::ssize(values); ++i) {
      if (values[i] == nullptr) continue;
      auto& quantization = values[i]->quantization;
      if (!quantization) quantization = quantization_of(values[i]->tensor);
      if (quantization->scale) note_quantization(step, side, i, *quantization);
    }
  }

  /// An operator that is linear takes complex tensors in two steps, one for each part.
  void connect(Step step, const Values& inputs, const Values& outputs) {
    const auto has_two_parts = [](const Value* value) {
      return value && is_complex(value->tensor);
    };
    for (Value* value : inputs) step.inputs.push_back(value != nullptr ? use(*value) : left_out);
    for (Value* value : outputs) {
      step.outputs.push_back(value != nullptr ? define(*value) : left_out);
      if (has_two_parts(value)) value->imaginary = builder_.new_slot();
    }
    if (step.operation == "RFFT2D") {
      step.outputs.push_back(required(outputs, 0).imaginary);
    } else if (is_among(step.operation, {"COMPLEX_ABS", "REAL", "IMAG"})) {
      step.inputs.push_back(required(inputs, 0).imaginary);
    } else if (std::ranges::any_of(inputs, has_two_parts) ||
               std::ranges::any_of(outputs, has_two_parts)) {
      if (!is_among(step.operation,
                    {"CONCATENATION", "EXPAND_DIMS", "GATHER", "PACK", "PAD", "RESHAPE", "SLICE",
                     "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE", "SHAPE"})) {
        fail(ErrorCode::unsupported, "Tercel lacks {} of complex numbers", step.operation);
      }
      Step twin = step;
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (has_two_parts(inputs[i])) twin.inputs[i] = inputs[i]->imaginary;
      }
      twin.outputs = {required(outputs, 0).imaginary};
      builder_.add_step(std::move(twin));
    }
    builder_.add_step(std::move(step));
  }

  Body read_region(int64_t index) {
    builder_.begin_region();
    SubgraphReader reader(library_, index, Role::region, depth_ + 1);
    reader.read(reader.ports_in(field::subgraph::inputs),
                reader.ports_in(field::subgraph::outputs));
    return builder_.end_region();
  }

  std::vector<Port> ports_in(int list) {
    std::vector<Port> ports;
    for (const int64_t index : subgraph_.list<int32_t>(list)) {
      ports.push_back({std::string(short_name(at(index).tensor)), index, at(index).tensor});
    }
    return ports;
  }

  Library& library_;
  ProgramBuilder& builder_;
  Table subgraph_;
  Role role_;
  int depth_;
  std::vector<Value> values_;
};

}  // namespace

Program read_subgraphs(const Table& model, const EntryPoint& entry_point, const Source& source,
                       const LoadOptions& options) {
  Library library(model, source, options);
  library.expect_known_operators(entry_point.subgraph);
  SubgraphReader(library, entry_point.subgraph, SubgraphReader::Role::entry_point, 0)
      .read(entry_point.inputs, entry_point.outputs);
  library.variables.expose_changed();
  return std::move(library.builder).finish();
}

}  // namespace tercel::tflite
