#pragma once

#include <string_view>
#include <unordered_map>

#include "program/builder.h"

namespace tercel {

/// The names that one graph of a model gives to values. They must outlive it.
class Names {
 public:
  /// `outer` is for a graph that also sees the names around it.
  explicit Names(ProgramBuilder& builder, Names* outer = nullptr)
      : builder_(builder), outer_(outer) {}

  /// The value of this name in the nearest graph that has one, or else a new one of the outermost.
  Slot find(std::string_view name) {
    return outer_ != nullptr && !slots_.contains(name) ? outer_->find(name) : own(name);
  }

  /// The graph's own value of this name, which hides any outside.
  Slot own(std::string_view name) {
    const auto [entry, is_new] = slots_.try_emplace(name);
    if (is_new) entry->second = builder_.new_slot(name);
    return entry->second;
  }

  /// Gives a name to a value from elsewhere. False if the name is taken.
  bool bind(std::string_view name, Slot slot) { return slots_.try_emplace(name, slot).second; }

 private:
  ProgramBuilder& builder_;
  Names* outer_;
  std::unordered_map<std::string_view, Slot> slots_;
};

}  // namespace tercel
