#pragma once

#include <span>
#include <string>

#include "serve/http/message.h"

namespace tercel::serve::http {

/// Throws if a page from another site made a browser send the request.
void check_origin(const Message& message);

/// Throws if the request calls the server by a name that is not localhost or one of `allowed`. A
/// site that points its own name at this machine would otherwise be no other site to a browser.
void check_host(const Message& message, std::span<const std::string> allowed);

}  // namespace tercel::serve::http
