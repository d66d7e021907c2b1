#pragma once

namespace tercel::cli {

/// Replaces this process with tercel-serve, which lies beside it. `arguments` is as main's `argv`.
[[noreturn]] void become_server(char** arguments);

}  // namespace tercel::cli
