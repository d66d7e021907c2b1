#include "serve/http/message.h"

#include "serve/http/json_writer.h"
#include "serve/text.h"

namespace tercel::serve::http {

Response json_response(std::string body, int status) {
  return {status, "Content-Type: application/json\r\n", std::move(body)};
}

Response error_response(int status, std::string_view message) {
  std::string body = R"({"error":)";
  append_string(body, one_line(message));
  return json_response(body + '}', status);
}

Response error_response(const Failure& failure) {
  return error_response(http_status(failure.fault()), failure.what());
}

}  // namespace tercel::serve::http
