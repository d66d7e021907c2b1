#include "support/ports.h"

#include <deque>
#include <numeric>

#include "support/failure.h"

namespace tercel::plugin {
namespace {

std::vector<Port> copy_of_ports(std::span<const TercelPluginPort> ports) {
  std::vector<Port> copies;
  for (const TercelPluginPort& port : ports) {
    Port& copy = copies.emplace_back(Port{port.name, port.type});
    if (port.rank >= 0) copy.shape.emplace(port.shape, port.shape + port.rank);
  }
  return copies;
}

size_t element_size(TercelPluginType type) {
  switch (type) {
    case TERCEL_PLUGIN_STRING: return sizeof(TercelPluginBytes);
    case TERCEL_PLUGIN_F64:
    case TERCEL_PLUGIN_I64:
    case TERCEL_PLUGIN_U64: return 8;
    case TERCEL_PLUGIN_F32:
    case TERCEL_PLUGIN_I32:
    case TERCEL_PLUGIN_U32: return 4;
    case TERCEL_PLUGIN_F16:
    case TERCEL_PLUGIN_BF16:
    case TERCEL_PLUGIN_I16:
    case TERCEL_PLUGIN_U16: return 2;
    default: return 1;
  }
}

}  // namespace

Signature Signature::copy_of(const TercelPluginSignature& signature) {
  return {copy_of_ports({signature.inputs, signature.input_count}),
          copy_of_ports({signature.outputs, signature.output_count})};
}

void Signature::declare(const TercelPluginModel* model, TercelPluginDeclare callback) const {
  std::deque<std::vector<const char*>> axis_names;
  std::vector<TercelPluginPort> ports;
  for (const std::vector<Port>* list : {&inputs, &outputs}) {
    for (const Port& port : *list) {
      std::vector<const char*>& names = axis_names.emplace_back();
      for (const std::string& name : port.axis_names) names.push_back(name.c_str());
      ports.push_back(
          {port.name.c_str(), port.type, port.shape ? static_cast<int32_t>(port.shape->size()) : -1,
           port.shape ? port.shape->data() : nullptr, names.empty() ? nullptr : names.data()});
    }
  }
  const TercelPluginSignature signature{ports.data(), inputs.size(), ports.data() + inputs.size(),
                                        outputs.size()};
  callback(model, &signature);
}

TercelPluginTensor tensor_at(void* data, TercelPluginType type, std::span<const int64_t> shape) {
  return {type, static_cast<int32_t>(shape.size()), shape.data(), data,
          std::accumulate(shape.begin(), shape.end(), element_size(type), std::multiplies())};
}

TercelPluginTensor room_for(const TercelPluginRun& run, size_t index, TercelPluginType type,
                            std::span<const int64_t> shape) {
  TercelPluginTensor tensor = tensor_at(nullptr, type, shape);
  tensor.data = granted(run.output(&run, index, type, tensor.rank, tensor.shape));
  return tensor;
}

}  // namespace tercel::plugin
