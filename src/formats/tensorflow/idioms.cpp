#include "formats/tensorflow/idioms.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/tensorflow/fields.h"
#include "formats/tensorflow/tensors.h"
#include "reference/reference.h"

namespace tercel::tensorflow {
namespace {

class Idioms {
 public:
  Idioms(std::vector<Operation>& nodes, const Source& source) : nodes_(nodes), source_(source) {}

  void replace(int node) {
    Operation& operation = nodes_[node];
    if (operation.type == "Mul" && operation.inputs.size() == 2) {
      replace_gelu(operation);
    } else if (operation.type == "BatchToSpaceND" && operation.inputs.size() == 3) {
      replace_dilated_convolution(operation);
    } else if (operation.type.starts_with("TensorArray") && operation.inputs.size() > 1) {
      // The array travels in its flow, which is the last operand, and the handle is not needed.
      operation.inputs.front() = operation.inputs.back();
      operation.inputs.pop_back();
    } else if (is_any_of(operation.type,
                         {"Transpose", "Reshape", "ExpandDims", "Squeeze", "Slice", "StridedSlice",
                          "Pad", "ReverseV2", "Tile", "Sum", "Mean", "Neg"}) &&
               !operation.inputs.empty() &&
               complex_part(operation.attribute("T").integer(field::attribute::type))) {
      apply_to_each_part(node);
    }
  }

 private:
  /// The operation behind the port, if it is of that type and has that many operands.
  const Operation* find(Port port, std::string_view type, size_t inputs) const {
    const Operation& operation = nodes_[port.node];
    return operation.type == type && operation.inputs.size() == inputs ? &operation : nullptr;
  }

  /// The elements of a tiny constant, or none.
  std::vector<double> values_of(Port port) const {
    constexpr int64_t most_bytes = 256;
    if (find(port, "Const", 0) == nullptr) return {};
    const Message value = nodes_[port.node].attribute("value").message(field::attribute::tensor);
    const std::optional<DType> dtype = find_dtype(value.integer(field::tensor::dtype));
    if (std::ssize(value.bytes()) > most_bytes || !dtype || dtype == DType::string) return {};
    const Tensor x = read_tensor(value, source_);
    return x.size() <= max_rank ? reference::evaluate(x).to_doubles() : std::vector<double>();
  }

  bool is_number(Port port, double number) const {
    const std::vector<double> values = values_of(port);
    return values.size() == 1 && static_cast<float>(values[0]) == static_cast<float>(number) &&
           !nodes_[port.node]
                .attribute("value")
                .message(field::attribute::tensor)
                .message(field::tensor::tensor_shape)
                .has(field::shape::dim);
  }

  // (0.5 * x) * erfc(-x * sqrt(0.5))
  void replace_gelu(Operation& product) const {
    const Operation* half = find(product.inputs[0], "Mul", 2);
    const Operation* gate = find(product.inputs[1], "Erfc", 1);
    const Operation* scaled = gate != nullptr ? find(gate->inputs[0], "Mul", 2) : nullptr;
    const Operation* negated = scaled != nullptr ? find(scaled->inputs[0], "Neg", 1) : nullptr;
    if (half == nullptr || negated == nullptr || negated->inputs[0] != half->inputs[1] ||
        !is_number(half->inputs[0], 0.5) || !is_number(scaled->inputs[1], 1 / std::numbers::sqrt2))
      return;
    product.type = "_Gelu";
    product.inputs = negated->inputs;
  }

  // A convolution between SpaceToBatchND and BatchToSpaceND. One over a sequence has an axis added
  // before it, and taken away after it.
  void replace_dilated_convolution(Operation& outer) const {
    const Operation* squeezed = find(outer.inputs[0], "Squeeze", 1);
    const Operation& layer = nodes_[(squeezed != nullptr ? *squeezed : outer).inputs[0].node];
    if (!is_any_of(layer.type, {"Conv2D", "DepthwiseConv2dNative"}) || layer.inputs.size() != 2 ||
        !is_plain(layer))
      return;
    const Operation* before = &layer;
    if (squeezed != nullptr) {
      before = find(layer.inputs[0], "ExpandDims", 2);
      const std::vector<int64_t> axes = integers_of(*squeezed, "squeeze_dims");
      if (before == nullptr || axes.size() != 1 || (axes[0] != 1 && axes[0] != -3) ||
          !is_number(before->inputs[1], static_cast<double>(axes[0])))
        return;
    }
    const Operation* inner = find(before->inputs[0], "SpaceToBatchND", 3);
    const std::vector<double> block = values_of(outer.inputs[1]);
    if (inner == nullptr || block.size() != (squeezed != nullptr ? 1 : 2) ||
        block != values_of(inner->inputs[1]))
      return;
    outer.type = layer.type == "Conv2D" ? "_DilatedConv" : "_DilatedDepthwiseConv";
    outer.inputs = {inner->inputs[0], layer.inputs[1], inner->inputs[1], inner->inputs[2],
                    outer.inputs[2]};
  }

  static std::vector<int64_t> integers_of(const Operation& operation, std::string_view name) {
    return operation.attribute(name)
        .message(field::attribute::list)
        .numbers<int64_t>(field::attribute::i);
  }

  static bool is_plain(const Operation& layer) {
    const auto are_ones = [&](std::string_view name) {
      return std::ranges::all_of(integers_of(layer, name), [](int64_t step) { return step == 1; });
    };
    return are_ones("strides") && are_ones("dilations") &&
           layer.attribute("padding").text(field::attribute::s) == "VALID" &&
           layer.attribute("data_format").text(field::attribute::s) != "NCHW";
  }

  // These operators are linear, so they can work on the real and the imaginary part in turn.
  void apply_to_each_part(int node) {
    const auto add = [&](Operation operation) {
      nodes_.emplace_back(std::move(operation)).is_used = true;
      return Port{static_cast<int>(nodes_.size()) - 1};
    };
    Operation whole = nodes_[node];
    std::erase_if(whole.attributes, [](const auto& attribute) { return attribute.first == "T"; });
    std::vector<Port> parts;
    for (const std::string_view part : {"Real", "Imag"}) {
      Operation copy = whole;
      copy.inputs[0] = add({whole.name, part, {whole.inputs[0]}});
      parts.push_back(add(std::move(copy)));
    }
    nodes_[node].type = "Complex";
    nodes_[node].inputs = parts;
  }

  std::vector<Operation>& nodes_;
  const Source& source_;
};

}  // namespace

void replace_idioms(Function& function, const Source& source) {
  Idioms idioms(function.nodes, source);
  const auto count = static_cast<int>(function.nodes.size());
  for (int node = 0; node < count; ++node) idioms.replace(node);
}

}  // namespace tercel::tensorflow
