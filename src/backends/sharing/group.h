#pragma once

// How processes come to hold one file that has no name, and so cannot outlive them.
//
// A group is a listening socket in Linux's abstract namespace. The process that binds it makes the
// file. A newcomer connects, and is handed the file and the socket itself, so any member can admit
// the next one, and the group lasts until its last member ends.

#include <functional>
#include <string_view>

#include "backends/sharing/descriptor.h"

namespace tercel::sharing {

/// The file of this user's group, which `make_file` makes if there is no such group yet. The
/// process stays a member, and the descriptor open, until it ends. Throws `unsupported`.
int join_group(std::string_view name, const std::function<Descriptor()>& make_file);

/// Throws `unsupported`, with `errno` as the reason why `what` failed.
[[noreturn]] void refuse_sharing(std::string_view what);

}  // namespace tercel::sharing
