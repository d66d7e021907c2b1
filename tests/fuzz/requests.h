#pragma once

// The server's decoders.

#include <string_view>

namespace tercel::fuzz {

/// As it comes from a socket.
void read_http_request(std::string_view input);
/// The JSON, and in a second part any binary data.
void read_json_request(std::string_view input);
/// An InferInputTensor message, and in a second part any raw contents.
void read_grpc_tensor(std::string_view input);

}  // namespace tercel::fuzz
