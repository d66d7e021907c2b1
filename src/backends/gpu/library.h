#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace tercel::gpu {

/// A shared library that is loaded at run time, and never unloaded.
class Library {
 public:
  /// Opens the first of the files that the system finds. Otherwise throws `no_device`, with
  /// `advice` on where to get it.
  Library(std::initializer_list<std::string> files, std::string_view advice);

  /// Throws `no_device` if it has no such function.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_ = nullptr;
  std::string file_;
};

}  // namespace tercel::gpu
