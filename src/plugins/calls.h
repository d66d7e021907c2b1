#pragma once

// What all calls into a plug-in share: types, signatures and errors on their way across.

#include <exception>
#include <span>
#include <string>
#include <vector>

#include "tercel/model.h"
#include "tercel_plugin.h"

namespace tercel::plugins {

/// `NO_TYPE` for one that the interface lacks.
TercelPluginType type_code(DType dtype);
/// Throws for a number that the interface lacks.
DType dtype_of_code(TercelPluginType code);

/// Checks a shape that comes from a plug-in, apart from its extents.
Shape shape_from(int32_t rank, const int64_t* extents);

/// Inputs or outputs as a plug-in takes them. The `infos` must outlive it.
class Ports {
 public:
  explicit Ports(std::span<const ValueInfo> infos);

  const TercelPluginPort* data() const { return ports_.data(); }
  size_t size() const { return ports_.size(); }

 private:
  std::vector<std::vector<int64_t>> shapes_;
  std::vector<std::vector<const char*>> axis_names_;
  std::vector<TercelPluginPort> ports_;
};

std::vector<ValueInfo> infos_from(const TercelPluginPort* ports, size_t count);

/// Carries a failure out of one call into a plug-in, whether it is the plug-in's or a callback's.
class Outcome {
 public:
  Outcome() { error_.message[0] = '\0'; }

  TercelPluginError* error() { return &error_; }

  /// For a callback, through which nothing may be thrown. Gives whether `work` succeeded.
  template <class Work>
  bool attempt(const Work& work) noexcept {
    try {
      work();
      return true;
    } catch (...) {
      if (!thrown_) thrown_ = std::current_exception();
      return false;
    }
  }

  /// Throws a callback's failure, or else the plug-in's.
  void check(TercelPluginStatus status) {
    if (status != TERCEL_PLUGIN_OK || thrown_) [[unlikely]]
      raise(status);
  }

 private:
  [[noreturn]] void raise(TercelPluginStatus status);

  std::exception_ptr thrown_;
  TercelPluginError error_;
};

/// Call it in a `catch`. Throws the same error, as "PLUGIN cannot DO: reason".
[[noreturn]] void blame(const TercelPlugin& plugin, std::string_view what_it_cannot_do);

}  // namespace tercel::plugins
