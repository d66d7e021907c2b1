#include "serve/http/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <limits>

namespace tercel::serve::http {
namespace {

// What zlib adds to its window's bits, for a gzip header in place of its own.
constexpr int gzip_flag = 16;

bool is_known(std::string_view coding) { return coding == "gzip" || coding == "deflate"; }
int window_bits(std::string_view coding) { return MAX_WBITS + (coding == "gzip" ? gzip_flag : 0); }

/// Runs `step` over all of `in`, until it ends or `out` is past `limit`. Gives its last status.
int pump(z_stream& stream, int (*step)(z_stream*, int), std::string_view in, std::string& out,
         size_t limit) {
  std::array<char, 32 << 10> piece;
  int status = Z_OK;
  while (status == Z_OK && out.size() <= limit) {
    const size_t done = stream.total_in;
    stream.next_in = reinterpret_cast<const Bytef*>(in.data() + done);
    stream.avail_in = std::min(in.size() - done, piece.size());
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const bool finishes = step == deflate && done + stream.avail_in == in.size();
    status = step(&stream, finishes ? Z_FINISH : Z_NO_FLUSH);
    out.append(piece.data(), piece.size() - stream.avail_out);
  }
  return status;
}

}  // namespace

void decompress(Message& message, size_t limit) {
  const std::string& coding = message.content_encoding;
  if (coding.empty() || coding == "identity") return;
  if (!is_known(coding)) {
    refuse(Fault::unsupported, "Content-Encoding: expected gzip or deflate, received {}",
           in_quotes(coding));
  }
  z_stream stream{};
  if (inflateInit2(&stream, window_bits(coding)) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, inflateEnd);
  std::string body;
  const int status = pump(stream, inflate, message.body, body, limit);
  if (body.size() > limit)
    refuse(Fault::too_large, "expected a body of at most {} bytes, but it inflates to more", limit);
  if (status != Z_STREAM_END || stream.total_in != message.body.size()) {
    refuse(Fault::bad_request, "the body is not one whole stream of {}: {}", coding,
           stream.msg != nullptr ? stream.msg : "it has the wrong length");
  }
  message.body = std::move(body);
}

void compress(Response& response, std::string_view accept_encoding) {
  if (!is_known(accept_encoding)) return;
  constexpr int memory_level = 8;  // zlib's default
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_bits(accept_encoding), memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return;
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, deflateEnd);
  std::string body;
  if (pump(stream, deflate, response.body, body, std::numeric_limits<size_t>::max()) !=
      Z_STREAM_END) {
    return;
  }
  response.body = std::move(body);
  response.add_header("Content-Encoding", accept_encoding);
}

}  // namespace tercel::serve::http
