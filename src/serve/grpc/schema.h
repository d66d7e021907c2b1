#pragma once

// The field numbers of the Open Inference Protocol's messages, and of Triton's extensions to it.

#include "formats/message.h"

namespace tercel::serve::rpc {

/// Of an answer that has one field, such as ServerLiveResponse.
inline constexpr Field only_field = 1;

namespace map_entry {
inline constexpr Field key = 1, value = 2;
}
/// Every request about a model, and most answers, begin so.
namespace model_id {
inline constexpr Field name = 1, version = 2;
}
/// Every description of a tensor begins so.
namespace tensor {
inline constexpr Field name = 1, datatype = 2, shape = 3;
}

namespace server_metadata {
inline constexpr Field name = 1, version = 2, extensions = 3;
}
namespace model_metadata {
inline constexpr Field platform = 3, inputs = 4, outputs = 5;
}

namespace infer_request {
inline constexpr Field id = 3, parameters = 4, inputs = 5, outputs = 6, raw_contents = 7;
}
namespace infer_input {
inline constexpr Field parameters = 4, contents = 5;
}
namespace requested_output {
inline constexpr Field parameters = 2;
}
namespace infer_parameter {
inline constexpr Field int64_param = 2, uint64_param = 5;
}
namespace infer_response {
inline constexpr Field id = 3, outputs = 5, raw_contents = 6;
}
namespace stream_response {
inline constexpr Field error_message = 1, response = 2;
}

namespace model_config {
inline constexpr Field name = 1, platform = 2, max_batch_size = 4, input = 5, output = 6,
                       dynamic_batching = 11, backend = 17;
}
namespace config_tensor {
inline constexpr Field data_type = 2, output_dims = 3, input_dims = 4, optional = 8;
}
namespace dynamic_batching {
inline constexpr Field max_queue_delay_microseconds = 2;
}

namespace model_statistics {
inline constexpr Field last_inference = 3, inference_count = 4, execution_count = 5,
                       inference_stats = 6;
}
namespace infer_statistics {
inline constexpr Field success = 1, fail = 2, queue = 3, compute_input = 4, compute_infer = 5,
                       compute_output = 6;
}
namespace statistic_duration {
inline constexpr Field count = 1, nanoseconds = 2;
}

namespace index_request {
inline constexpr Field ready = 2;
}
namespace model_index {
inline constexpr Field state = 3, reason = 4;
}
namespace repository_request {
inline constexpr Field model_name = 2, parameters = 3;
}

}  // namespace tercel::serve::rpc
