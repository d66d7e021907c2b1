#pragma once

// The numbers of the fields that Tercel reads, by table. Operators' options are in builtins.cpp.

#include <cstdint>

// clang-format off
namespace tercel::tflite::field {

namespace model {
enum : uint8_t { version = 0, operator_codes = 1, subgraphs = 2, description = 3, buffers = 4,
                 signatures = 7 };
}
namespace code { enum : uint8_t { short_builtin = 0, custom = 1, builtin = 3 }; }
namespace buffer { enum : uint8_t { data = 0, offset = 1, size = 2 }; }
namespace signature { enum : uint8_t { inputs = 0, outputs = 1, key = 2, subgraph = 4 }; }
namespace port { enum : uint8_t { name = 0, tensor = 1 }; }
namespace subgraph { enum : uint8_t { tensors = 0, inputs = 1, outputs = 2, operators = 3, name = 4 }; }
namespace node {
enum : uint8_t { code = 0, inputs = 1, outputs = 2, options = 4, custom_options = 5,
                 later_options = 12 };
}
namespace tensor {
enum : uint8_t { shape = 0, type = 1, buffer = 2, name = 3, quantization = 4, is_variable = 5,
                 sparsity = 6, shape_signature = 7, has_rank = 8, external_buffer = 10 };
}
namespace quantization { enum : uint8_t { scales = 2, zero_points = 3, details_type = 4, axis = 6 }; }
namespace sparsity { enum : uint8_t { order = 0, blocked_axes = 1, levels = 2 }; }
namespace level { enum : uint8_t { is_sparse = 0, extent = 1, segments = 3, indices = 5 }; }

}  // namespace tercel::tflite::field
// clang-format on
