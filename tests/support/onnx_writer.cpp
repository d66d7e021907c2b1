#include "support/onnx_writer.h"

#include <protozero/pbf_writer.hpp>

namespace tercel::onnx_writer {
namespace {

template <class Write>
Bytes written(const Write& write) {
  Bytes bytes;
  write(protozero::pbf_writer(bytes));
  return bytes;
}

}  // namespace

Bytes integer_field(uint32_t number, int64_t value) {
  return written([&](auto writer) { writer.add_int64(number, value); });
}

Bytes float_field(uint32_t number, float value) {
  return written([&](auto writer) { writer.add_float(number, value); });
}

Bytes double_field(uint32_t number, double value) {
  return written([&](auto writer) { writer.add_double(number, value); });
}

Bytes bytes_field(uint32_t number, const Bytes& value) {
  return written([&](auto writer) { writer.add_bytes(number, value); });
}

Bytes packed_field(uint32_t number, const std::vector<int64_t>& values) {
  return written(
      [&](auto writer) { writer.add_packed_int64(number, values.begin(), values.end()); });
}

Bytes initializer(const std::string& name, int type, const Shape& shape, const Bytes& data) {
  Bytes dims;
  for (const int64_t extent : shape) dims += integer_field(1, extent);
  return bytes_field(5, dims + integer_field(2, type) + bytes_field(8, name) + data);
}

Bytes weight(const std::string& name, const Shape& shape, const std::vector<float>& values) {
  return initializer(name, float32, shape, bytes_field(9, raw(values)));
}

Bytes input(const std::string& name, int type, const Names& axes) {
  Bytes shape;
  for (const std::string& axis : axes) {
    const bool is_number = axis.find_first_not_of("-0123456789") == std::string::npos;
    shape += bytes_field(1, is_number ? integer_field(1, std::stoll(axis)) : bytes_field(2, axis));
  }
  const Bytes tensor = integer_field(1, type) + bytes_field(2, shape);
  return bytes_field(11, bytes_field(1, name) + bytes_field(2, bytes_field(1, tensor)));
}

Bytes output(const std::string& name, int type) {
  const Bytes declared = type == 0 ? "" : bytes_field(2, bytes_field(1, integer_field(1, type)));
  return bytes_field(12, bytes_field(1, name) + declared);
}

Bytes node(const std::string& op_type, const Names& inputs, const Names& outputs,
           const Bytes& more) {
  Bytes fields;
  for (const std::string& name : inputs) fields += bytes_field(1, name);
  for (const std::string& name : outputs) fields += bytes_field(2, name);
  return bytes_field(1, fields + bytes_field(4, op_type) + more);
}

Bytes attribute(const std::string& name, int type, const Bytes& value) {
  return bytes_field(5, bytes_field(1, name) + value + integer_field(20, type));
}

Bytes external_data(const std::string& location, const std::string& offset) {
  const auto entry = [](const std::string& key, const std::string& value) {
    return bytes_field(13, bytes_field(1, key) + bytes_field(2, value));
  };
  return entry("location", location) + entry("offset", offset) + integer_field(14, 1);
}

Bytes model(const Bytes& graph, int64_t opset, int64_t ir_version) {
  return integer_field(1, ir_version) + bytes_field(7, graph) +
         bytes_field(8, integer_field(2, opset));
}

}  // namespace tercel::onnx_writer
