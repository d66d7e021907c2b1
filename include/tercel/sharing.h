#pragma once

#include <string_view>

namespace tercel {

/// From now on, the weights that this process packs for the CPU lie in memory that it shares with
/// the same user's other processes in `group`. Only equal bytes are shared, so any models may use
/// one group. An empty name ends the sharing for later plans.
///
/// Throws `unsupported` if the system does not allow it.
void share_weights(std::string_view group);

}  // namespace tercel
