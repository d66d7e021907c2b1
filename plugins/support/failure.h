#pragma once

// Exceptions inside a plug-in, and statuses at its border.

#include <fmt/core.h>

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>

#include "tercel_plugin.h"

namespace tercel::plugin {

struct Failure : std::runtime_error {
  Failure(TercelPluginStatus code, const std::string& message)
      : std::runtime_error(message), status(code) {}

  TercelPluginStatus status;
};

template <class... Values>
[[noreturn]] void fail(TercelPluginStatus status, fmt::format_string<Values...> message,
                       Values&&... values) {
  throw Failure(status, fmt::vformat(message, fmt::make_format_args(values...)));
}

/// For the result of one of Tercel's callbacks. Tercel knows why it failed.
template <class T>
T* granted(T* result) {
  if (result == nullptr) throw Failure(TERCEL_PLUGIN_BAD_INPUT, "");
  return result;
}

/// An engine's own failure gets the status `usual`, unless it has a more exact one.
template <class Work>
TercelPluginStatus guarded(TercelPluginError* error, TercelPluginStatus usual, const Work& work) {
  try {
    work();
    return TERCEL_PLUGIN_OK;
  } catch (const std::exception& thrown) {
    std::snprintf(error->message, sizeof(error->message), "%s", thrown.what());
    if (dynamic_cast<const std::bad_alloc*>(&thrown)) return TERCEL_PLUGIN_OUT_OF_MEMORY;
    const auto* failure = dynamic_cast<const Failure*>(&thrown);
    return failure != nullptr ? failure->status : usual;
  }
}

}  // namespace tercel::plugin
