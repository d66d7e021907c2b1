#include "fuzz/requests.h"

#include "fuzz/parts.h"
#include "serve/grpc/contents.h"
#include "serve/grpc/schema.h"
#include "serve/http/compression.h"
#include "serve/http/inference.h"
#include "serve/http/origin.h"
#include "serve/http/parser.h"

namespace tercel::fuzz {

using namespace serve;

void read_http_request(std::string_view input) {
  constexpr size_t most_body_bytes = 1 << 20;
  http::Parser parser(most_body_bytes);
  while (!parser.is_done()) {
    const size_t used = parser.put(input);
    if (used == 0) return;
    input.remove_prefix(used);
  }
  http::check_host(parser.message(), {});
  http::check_origin(parser.message());
  http::decompress(parser.message(), most_body_bytes);
  http::AnswerForm form;
  http::decode_request(parser.message(), form);
}

void read_json_request(std::string_view input) {
  const std::vector<std::string> parts = split(input, part_separator);
  http::AnswerForm form;
  http::decode_request({.json_length = std::to_string(parts[0].size()), .body = join(parts, "")},
                       form);
}

void read_grpc_tensor(std::string_view input) {
  const std::vector<std::string> parts = split(input, part_separator);
  const Message message(parts[0]);
  const InputHeader header(message.text(rpc::tensor::name), message.text(rpc::tensor::datatype),
                           message.numbers<int64_t>(rpc::tensor::shape));
  if (parts.size() > 1) {
    array_from_raw(header, parts[1]);
  } else {
    rpc::array_from_contents(header, message.message(rpc::infer_input::contents));
  }
}

}  // namespace tercel::fuzz
