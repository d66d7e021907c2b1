#include "serve/http/parser.h"

#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>

namespace tercel::serve::http {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using beast::string_view;

constexpr auto kept_headers = std::to_array<std::pair<std::string_view, std::string Message::*>>({
    {"Host", &Message::host},
    {"Origin", &Message::origin},
    {"Sec-Fetch-Site", &Message::fetch_site},
    {"Sec-Fetch-Mode", &Message::fetch_mode},
    {"Expect", &Message::expect},
    {"Content-Encoding", &Message::content_encoding},
    {"Accept-Encoding", &Message::accept_encoding},
    {"Inference-Header-Content-Length", &Message::json_length},
});

}  // namespace

// Beast's own message would allocate for every header.
class Parser::State final : public beast::http::basic_parser<true> {
 public:
  explicit State(size_t max_body_bytes) : max_body_bytes_(max_body_bytes) {
    header_limit(max_header_bytes);
    body_limit(std::numeric_limits<uint64_t>::max());
  }

  Message message;
  size_t header_bytes = 0;

 protected:
  void expect_room(uint64_t bytes) const {
    if (bytes <= max_body_bytes_) return;
    refuse(Fault::too_large, "expected a body of at most {} bytes, received {}{}", max_body_bytes_,
           chunked() ? "at least " : "", bytes);
  }

  void on_request_impl(beast::http::verb, string_view method, string_view target, int,
                       error_code&) override {
    message.method.assign(method.data(), method.size());
    message.target.assign(target.data(), target.size());
  }

  void on_field_impl(beast::http::field field, string_view name, string_view value,
                     error_code&) override {
    if (is_header_done()) return;  // a trailer comes after the headers were checked
    // Any other would leave it unclear where the next request begins.
    if (field == beast::http::field::transfer_encoding && !beast::iequals(value, "chunked")) {
      refuse(Fault::unsupported, "Transfer-Encoding: expected chunked, received {}",
             in_quotes({value.data(), value.size()}));
    }
    for (const auto& [kept, member] : kept_headers) {
      if (!beast::iequals(name, {kept.data(), kept.size()})) continue;
      std::string& text = message.*member;
      text.append(text.empty() ? "" : ", ").append(value.data(), value.size());
    }
  }

  void on_header_impl(error_code&) override { expect_room(content_length().value_or(0)); }

  void on_body_init_impl(const boost::optional<uint64_t>& length, error_code&) override {
    // What a client only announces gets no more than this.
    constexpr uint64_t most_on_trust = 4 << 20;
    message.body.reserve(std::min(length.value_or(0), most_on_trust));
  }

  size_t on_body_impl(string_view body, error_code&) override {
    expect_room(message.body.size() + body.size());
    message.body.append(body.data(), body.size());
    return body.size();
  }

  size_t on_chunk_body_impl(uint64_t, string_view body, error_code& error) override {
    return on_body_impl(body, error);
  }

  void on_response_impl(int, string_view, int, error_code&) override {}
  void on_chunk_header_impl(uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

 private:
  size_t max_body_bytes_;
};

Parser::Parser(size_t max_body_bytes) : state_(std::make_unique<State>(max_body_bytes)) {}
Parser::~Parser() = default;

size_t Parser::put(std::string_view bytes) {
  const bool is_in_header = !has_header();
  error_code error;
  const size_t used = state_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  if (is_in_header) state_->header_bytes += used;
  const bool needs_more = error == beast::http::error::need_more;
  if (error == beast::http::error::header_limit || state_->header_bytes > max_header_bytes ||
      (needs_more && bytes.size() - used > max_header_bytes)) {
    refuse(Fault::too_large, "expected at most {} bytes of headers", max_header_bytes);
  }
  if (error && !needs_more) refuse(Fault::bad_request, "malformed HTTP: {}", error.message());
  return used;
}

bool Parser::has_header() const { return state_->is_header_done(); }
bool Parser::is_done() const { return state_->is_done(); }
bool Parser::keeps_alive() const { return state_->keep_alive(); }
Message& Parser::message() { return state_->message; }

std::string head_of(const Response& response, bool keeps_alive) {
  const string_view reason = obsolete_reason(beast::http::int_to_status(response.status));
  return fmt::format("HTTP/1.1 {} {}\r\n{}Content-Length: {}\r\nConnection: {}\r\n\r\n",
                     response.status, std::string_view(reason.data(), reason.size()),
                     response.headers, response.body.size(), keeps_alive ? "keep-alive" : "close");
}

}  // namespace tercel::serve::http
