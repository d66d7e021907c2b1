#pragma once

// The numbers of the fields that Tercel reads, from onnx.proto, with a namespace for each message.

#include "formats/message.h"

namespace tercel::onnx::field {

namespace model {
inline constexpr Field ir_version = 1, producer_name = 2, domain = 4, model_version = 5,
                       doc_string = 6, graph = 7, opset_import = 8, metadata_props = 14,
                       functions = 25;
}
namespace opset {
inline constexpr Field domain = 1, version = 2;
}
namespace graph {
inline constexpr Field node = 1, name = 2, initializer = 5, doc_string = 10, input = 11,
                       output = 12, sparse_initializer = 15;
}
namespace node {
inline constexpr Field input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7,
                       overload = 8;
}
namespace function {
inline constexpr Field name = 1, input = 4, output = 5, node = 7, opset_import = 9, domain = 10,
                       attribute_proto = 11, overload = 13;
}
namespace attribute {
inline constexpr Field name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8,
                       strings = 9, graphs = 11, tp = 14, type = 20, ref_attr_name = 21,
                       sparse_tensor = 22;
}
namespace tensor {
inline constexpr Field dims = 1, data_type = 2, segment = 3, float_data = 4, int32_data = 5,
                       string_data = 6, int64_data = 7, name = 8, raw_data = 9, double_data = 10,
                       uint64_data = 11, external_data = 13, data_location = 14;
}
namespace sparse_tensor {
inline constexpr Field values = 1, indices = 2, dims = 3;
}
namespace string_entry {
inline constexpr Field key = 1, value = 2;
}
namespace value_info {
inline constexpr Field name = 1, type = 2;
}
namespace type {
inline constexpr Field tensor = 1, sequence = 4, map = 5, opaque = 7, sparse_tensor = 8,
                       optional = 9;
}
namespace container_type {  // a sequence or an optional
inline constexpr Field elem_type = 1;
}
namespace map_type {
inline constexpr Field key_type = 1, value_type = 2;
}
namespace tensor_type {
inline constexpr Field elem_type = 1, shape = 2;
}
namespace shape {
inline constexpr Field dim = 1;
}
namespace dimension {
inline constexpr Field value = 1, param = 2;
}

}  // namespace tercel::onnx::field
