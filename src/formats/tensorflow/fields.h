#pragma once

// The numbers of the fields that the importer reads, under their names in TensorFlow's schemas.

#include "formats/message.h"

namespace tercel::tensorflow::field {

namespace entry {  // of any map
constexpr Field key = 1, value = 2;
}
namespace saved_model {
constexpr Field meta_graphs = 2;
}
namespace meta_graph {
constexpr Field meta_info_def = 1, graph_def = 2, saver_def = 3, collection_def = 4,
                signature_def = 5;
}
namespace meta_info {
constexpr Field tags = 4, tensorflow_version = 5;
}
namespace saver {
constexpr Field restore_op_name = 3;
}
namespace collection {
constexpr Field node_list = 1, node_list_value = 1;
}
namespace signature {
constexpr Field inputs = 1, outputs = 2;
}
namespace tensor_info {
constexpr Field name = 1, dtype = 2, tensor_shape = 3;
}
namespace graph {
constexpr Field node = 1, library = 2, versions = 4, versions_producer = 1, library_function = 1;
}
namespace function {
constexpr Field signature = 1, node_def = 3, ret = 4;
}
namespace op {
constexpr Field name = 1, input_arg = 2, output_arg = 3, arg_name = 1;
}
namespace node {
constexpr Field name = 1, op = 2, input = 3, attr = 5;
}
namespace attribute {  // and its list, but for the functions
constexpr Field list = 1, s = 2, i = 3, f = 4, b = 5, type = 6, shape = 7, tensor = 8, func = 10,
                list_func = 9, func_name = 1;
}
namespace shape {
constexpr Field dim = 2, unknown_rank = 3, dim_size = 1;
}
namespace tensor {
constexpr Field dtype = 1, tensor_shape = 2, tensor_content = 4, float_val = 5, double_val = 6,
                int_val = 7, string_val = 8, int64_val = 10, bool_val = 11, half_val = 13,
                uint32_val = 16, uint64_val = 17;
}
namespace bundle_header {
constexpr Field num_shards = 1, endianness = 2;
}
namespace bundle_entry {
constexpr Field dtype = 1, shape = 2, shard_id = 3, offset = 4, size = 5, slices = 7;
}

}  // namespace tercel::tensorflow::field
