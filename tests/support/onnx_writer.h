#pragma once

// Writes small ONNX files, valid or not. Its field numbers are not shared with the parser's.

#include <string>
#include <vector>

#include "tercel/model.h"

namespace tercel::onnx_writer {

/// A serialized message. Joining two gives the fields of both.
using Bytes = std::string;
using Names = std::vector<std::string>;

Bytes integer_field(uint32_t number, int64_t value);
Bytes float_field(uint32_t number, float value);
Bytes double_field(uint32_t number, double value);
Bytes bytes_field(uint32_t number, const Bytes& value);
Bytes packed_field(uint32_t number, const std::vector<int64_t>& values);

template <class T>
Bytes raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Values of `TensorProto.DataType`.
inline constexpr int float32 = 1, int8 = 3, int64 = 7, string = 8, boolean = 9, float16 = 10,
                     float64 = 11, uint32 = 12;

// Fields of a graph

/// `data` is the tensor's remaining fields.
Bytes initializer(const std::string& name, int type, const Shape& shape, const Bytes& data);
Bytes weight(const std::string& name, const Shape& shape, const std::vector<float>& values);
/// Each axis is a number or a name.
Bytes input(const std::string& name, int type, const Names& axes);
/// Declared by its name alone, unless `type` is given.
Bytes output(const std::string& name, int type = 0);
/// `more` is the node's remaining fields.
Bytes node(const std::string& op_type, const Names& inputs, const Names& outputs,
           const Bytes& more = {});

// Fields of a node, and of a tensor

Bytes attribute(const std::string& name, int type, const Bytes& value);
Bytes external_data(const std::string& location, const std::string& offset = "0");

Bytes model(const Bytes& graph, int64_t opset = 17, int64_t ir_version = 8);

inline Model load_bytes(const Bytes& file) { return load(std::as_bytes(std::span(file))); }
inline Model load_graph(const Bytes& graph) { return load_bytes(model(graph)); }

}  // namespace tercel::onnx_writer
