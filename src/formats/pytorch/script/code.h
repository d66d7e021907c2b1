#pragma once

#include <map>
#include <string>

#include "formats/pytorch/archive/zip.h"
#include "formats/pytorch/script/syntax.h"

namespace tercel::pytorch {

/// An archive's classes and functions, by their dotted paths. A file is parsed when it is needed.
class Code {
 public:
  Code(Heap& heap, Zip& archive) : heap_(heap), archive_(archive) {}

  /// Before version 4, the quotient of two integer tensors was an integer.
  bool has_old_division();

  // Null if there is none.
  const Scope* find_class(std::string_view path);
  const Function* find_function(std::string_view path);
  const Function* find_method(std::string_view type, std::string_view name);

 private:
  const Scope& file_around(std::string_view path);

  Heap& heap_;
  Zip& archive_;
  std::map<std::string, Scope, std::less<>> files_;
};

/// The path that a chain of attributes spells, as in a type.
std::string path_of(const Expression& expression);

}  // namespace tercel::pytorch
