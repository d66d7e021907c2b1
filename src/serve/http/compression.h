#pragma once

#include <cstddef>
#include <string_view>

#include "serve/http/message.h"

namespace tercel::serve::http {

/// Undoes the body's Content-Encoding. Throws as soon as it comes to more than `limit` bytes.
void decompress(Message& message, size_t limit);

/// Compresses the body if the client accepts gzip alone, or deflate alone. A longer list is what a
/// library sends unasked, and floats shrink too little to be worth the time.
void compress(Response& response, std::string_view accept_encoding);

}  // namespace tercel::serve::http
