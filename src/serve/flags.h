#pragma once

#include <variant>

#include "serve/settings.h"

namespace tercel::serve {

/// The settings, or else the status to exit with, after the help or an error was printed.
std::variant<Settings, int> parse_flags(int argc, char** argv);

}  // namespace tercel::serve
