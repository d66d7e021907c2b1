#include "serve/http/origin.h"

#include <algorithm>
#include <cctype>

namespace tercel::serve::http {
namespace {

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](uint8_t x, uint8_t y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace

void check_origin(const Message& message) {
  const std::string& origin = message.origin;
  if (!origin.empty() && !same_name(origin, "http://" + message.host) &&
      !same_name(origin, "https://" + message.host)) {
    refuse(Fault::forbidden, "Origin: expected {}, received {}",
           in_quotes("http://" + message.host), in_quotes(origin));
  }
  // A picture or a script is fetched without an Origin. A link may lead here.
  const bool is_foreign = message.fetch_site == "cross-site" || message.fetch_site == "same-site";
  if (is_foreign && !(message.fetch_mode == "navigate" && message.target == "/")) {
    refuse(Fault::forbidden, "Sec-Fetch-Site: expected same-origin, received {}",
           message.fetch_site);
  }
}

void check_host(const Message& message, std::span<const std::string> allowed) {
  const std::string_view name = std::string_view(message.host).substr(0, message.host.find(':'));
  const bool is_address =
      name.starts_with('[') || name.find_first_not_of("0123456789.") == std::string_view::npos;
  const auto matches = [&](std::string_view other) { return same_name(name, other); };
  if (is_address || matches("localhost") || std::ranges::any_of(allowed, matches)) return;
  refuse(Fault::forbidden,
         "Host: expected localhost, an address or a name given to --allow-host, received {}",
         in_quotes(message.host));
}

}  // namespace tercel::serve::http
