#include "formats/pytorch/evaluation/objects.h"

#include <algorithm>

#include "core/fail.h"

namespace tercel::pytorch {

const Object* Aggregate::find(const Object& key) const {
  const auto found = std::ranges::find(keys, key);
  return found != keys.end() ? &items[found - keys.begin()] : nullptr;
}

void Journal::toggle() {
  for (auto& [cell, other] : entries) std::swap(cell->content, other);
}

void Heap::spend(int64_t work) {
  if (work > budget_ - spent_) {
    fail(ErrorCode::unsupported,
         "its code expands to more work than Tercel allows a file of its size");
  }
  spent_ += work;
}

std::string_view Heap::text(std::string text) {
  spend(1 + std::ssize(text) / int64_t{sizeof(Object)});
  return texts_.emplace_back(std::move(text));
}

Aggregate* Heap::aggregate(Aggregate value) {
  spend(3 + std::ssize(value.items) + std::ssize(value.keys));
  return &aggregates_.emplace_back(std::move(value));
}

Cell* Heap::cell(Object content) {
  spend(4);
  return &cells_.emplace_back(Cell{content, now()});
}

void Heap::write(Cell* cell, Object content) {
  if (journal_ != nullptr && cell->born < journal_->since && journal_->written.insert(cell).second)
    journal_->entries.emplace_back(cell, cell->content);
  cell->content = content;
}

const Object& contents_of(const Object& object) {
  const auto* cell = std::get_if<Cell*>(&object);
  return cell != nullptr ? (*cell)->content : object;  // NOLINT(*-ref-from-parameter)
}

const Aggregate* if_aggregate(const Object& object, std::optional<Form> form) {
  const auto* held = if_holds<Aggregate*>(object);
  return held != nullptr && form.value_or((*held)->form) == (*held)->form ? *held : nullptr;
}

void refuse(const Object& object, std::string_view wanted) {
  if (const auto* unusable = if_holds<Unusable>(object))
    fail(ErrorCode::unsupported, "Tercel lacks {}", unusable->what);
  if (if_holds<Symbol>(object) != nullptr) {
    fail(ErrorCode::unsupported, "{} must be known at load here, and only a run can tell it",
         wanted);
  }
  fail(ErrorCode::invalid_model, "{:?} stands in place of {}", to_text(object), wanted);
}

int64_t known_integer(const Object& object) {
  if (const auto* integer = std::get_if<int64_t>(&object)) return *integer;
  refuse(object, "an integer");
}

std::string_view known_text(const Object& object) {
  if (const auto* text = std::get_if<std::string_view>(&object)) return *text;
  refuse(object, "a string");
}

const Aggregate& known_aggregate(const Object& object) {
  if (const Aggregate* aggregate = if_aggregate(object)) return *aggregate;
  refuse(object, "a container");
}

std::string to_text(const Object& object, int depth) {
  if (const auto* text = if_holds<std::string_view>(object)) return std::string(*text);
  if (const auto* integer = if_holds<int64_t>(object)) return std::to_string(*integer);
  if (const auto* real = if_holds<double>(object)) return fmt::format("{}", *real);
  if (const auto* flag = if_holds<bool>(object)) return *flag ? "True" : "False";
  if (const auto* name = if_holds<Name>(object)) return std::string(name->path);
  if (if_holds<None>(object) != nullptr) return "None";
  const Aggregate* aggregate = if_aggregate(object);
  if (aggregate == nullptr || depth > 0) return "?";
  std::string items;
  for (const Object& item : aggregate->items) {
    if (items.size() < 200) items += (items.empty() ? "" : ", ") + to_text(item, depth + 1);
  }
  return "[" + items + "]";
}

}  // namespace tercel::pytorch
