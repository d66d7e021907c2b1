#include "formats/pytorch/script/code.h"

#include <algorithm>

#include "formats/context.h"
#include "formats/pytorch/evaluation/binding.h"

namespace tercel::pytorch {
namespace {

template <class T>
const T* find_in(const std::map<std::string_view, T>& members, std::string_view path) {
  const auto found = members.find(path.substr(path.rfind('.') + 1));
  return found != members.end() ? &found->second : nullptr;
}

}  // namespace

const Scope& Code::file_around(std::string_view path) {
  const std::string_view module = path.substr(0, path.rfind('.'));
  if (const auto known = files_.find(module); known != files_.end()) return known->second;
  std::string name(module);
  std::ranges::replace(name, '.', '/');
  name = "code/" + name + ".py";
  const auto parse = [&] { return parse_file(heap_, archive_.read(name)); };
  return files_.emplace(module, archive_.has(name) ? reading("entry", name, parse) : Scope())
      .first->second;
}

bool Code::has_old_division() {
  return archive_.has("version") && is_among(archive_.read("version"), {"1\n", "2\n", "3\n"});
}

const Scope* Code::find_class(std::string_view path) {
  return find_in(file_around(path).classes, path);
}

const Function* Code::find_function(std::string_view path) {
  return find_in(file_around(path).functions, path);
}

const Function* Code::find_method(std::string_view type, std::string_view name) {
  const Scope* owner = find_class(type);
  return owner != nullptr ? find_in(owner->functions, name) : nullptr;
}

std::string path_of(const Expression& expression) {
  if (expression.kind != Expression::Kind::attribute) return std::string(expression.name);
  return path_of(expression.parts[0]).append(".").append(expression.name);
}

}  // namespace tercel::pytorch
