#include "formats/pytorch/evaluation/containers.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/pytorch/evaluation/aliases.h"
#include "formats/pytorch/evaluation/calls.h"
#include "ops/slicing.h"

namespace tercel::pytorch {
namespace {

using Result = std::optional<Object>;

bool is_known(const Object& object) { return if_holds<Symbol>(object) == nullptr; }

/// One call of a method.
class Method {
 public:
  Method(Machine& machine, std::string_view name, const Objects& arguments)
      : machine_(machine), heap_(machine.heap), name_(name), arguments_(arguments) {}

  Result on_dict(const Aggregate& dict) const {
    if (name_ == "keys") return heap_.list(dict.keys);
    if (name_ == "values") return heap_.list(dict.items);
    if (name_ == "copy" || name_ == "dict") return heap_.cell(heap_.aggregate(dict));
    if (name_ == "clear") return become({Form::dict});
    if (name_ == "items") {
      Objects pairs;
      for (const Object& key : dict.keys)
        pairs.emplace_back(heap_.tuple({key, dict.items[pairs.size()]}));
      return heap_.list(std::move(pairs));
    }
    if (name_ == "update") return become(updated(dict, known_aggregate(argument(1))));
    if (!is_known(argument(1))) refuse(argument(1), "the key of a dict");
    if (name_ == "_set_item")
      return become(updated(dict, {Form::dict, {argument(2)}, {argument(1)}}));
    const Object* found = dict.find(argument(1));
    if (name_ == "__contains__") return found != nullptr;
    if (!is_among(name_, {"get", "__getitem__", "pop", "Delete"})) return {};
    require(found != nullptr || name_ == "get" || arguments_.size() > 2, "a dict has no key {:?}",
            to_text(argument(1)));
    if (found != nullptr && (name_ == "pop" || name_ == "Delete")) {
      Aggregate rest = dict;
      rest.keys.erase(rest.keys.begin() + (found - dict.items.data()));
      rest.items.erase(rest.items.begin() + (found - dict.items.data()));
      become(std::move(rest));
    }
    return found != nullptr ? *found : argument(2);
  }

  /// Where the length of a list is known, and so are the positions.
  Result on_known_list(const Objects& items) const {
    if (name_ == "append") return become({Form::list, joined(items, {argument(1)})});
    if (name_ == "clear") return become({Form::list});
    if (name_ == "reverse") return become({Form::list, {items.rbegin(), items.rend()}});
    if (name_ == "list" || name_ == "copy") return heap_.list(items);
    if (name_ == "dict") return dict_of(items);
    if (!is_known(argument(1))) return {};
    if (name_ == "_set_item")
      return changed(items, [&](Objects&, auto item) { *item = argument(2); });
    if (name_ == "Delete") return changed(items, [](Objects& all, auto item) { all.erase(item); });
    if (name_ == "__getitem__") return items[position_in(items)];
    if (name_ == "add") return heap_.list(joined(items, known_aggregate(argument(1)).items));
    if (name_ == "insert") {
      Objects all = items;
      all.insert(all.begin() + ops::stretch_of(bound(1), {}, 1, std::ssize(items)).start,
                 argument(2));
      return become({Form::list, std::move(all)});
    }
    if (name_ == "mul") {
      Objects all;
      for (int64_t i = items.empty() ? 0 : known_integer(argument(1)); i > 0; --i) {
        heap_.spend(std::ssize(items));
        all.insert(all.end(), items.begin(), items.end());
      }
      return heap_.list(std::move(all));
    }
    if (name_ == "slice" && std::ranges::all_of(arguments_, is_known)) {
      const auto [start, count, step] =
          ops::stretch_of(bound(1), bound(2), bound(3).value_or(1), std::ssize(items));
      Objects part;
      for (int64_t i = 0; i < count; ++i) part.push_back(items[start + i * step]);
      return heap_.list(std::move(part));
    }
    if (name_ == "__contains__" && std::holds_alternative<std::string_view>(argument(1)) &&
        std::ranges::all_of(items, is_known)) {
      return std::ranges::count(items, argument(1)) > 0;
    }
    return {};
  }

  Result on_any_list() const {
    const Object& list = arguments_[0];
    if (name_ == "pop") {
      const Object position = arguments_.size() > 1 ? argument(1) : int64_t{-1};
      const Object item = call(machine_, "__getitem__", {list, position});
      call(machine_, "Delete", {list, position});
      return item;
    }
    if (name_ == "extend" || name_ == "add_") return take_over(call(machine_, "add", arguments_));
    if (is_among(name_, {"append", "insert", "_set_item", "Delete"}))
      return take_over(call_row(machine_, name_, arguments_));
    if (name_ == "clear") return become({Form::list});
    if (name_ == "min" && is_known(list)) return least_of(known_aggregate(list).items);
    const bool picks_view =
        name_ == "__getitem__" && is_known(argument(1)) && type_of(list) == Type::tensors;
    if (picks_view) {
      const Slot slot = std::get<Symbol>(contents_of(call_row(machine_, name_, arguments_))).slot;
      return item_of(machine_, list, known_integer(argument(1)), slot);
    }
    return {};
  }

 private:
  Object argument(size_t i) const { return i < arguments_.size() ? arguments_[i] : Object(); }

  std::optional<int64_t> bound(size_t i) const {
    return argument(i) == Object() ? std::nullopt : std::optional(known_integer(argument(i)));
  }

  int64_t position_in(const Objects& items) const {
    return ops::resolve_position(known_integer(argument(1)), std::ssize(items));
  }

  static Objects joined(Objects first, const Objects& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  Aggregate updated(Aggregate dict, const Aggregate& more) const {
    for (size_t i = 0; i < more.keys.size(); ++i) {
      heap_.spend(std::ssize(dict.keys) / 8);
      if (const Object* found = dict.find(more.keys[i])) {
        dict.items[found - dict.items.data()] = more.items[i];
      } else {
        dict.keys.push_back(more.keys[i]);
        dict.items.push_back(more.items[i]);
      }
    }
    return dict;
  }

  Object least_of(const Objects& numbers) const {
    const Object least = call_row(machine_, name_, arguments_);
    const auto* symbol = std::get_if<Symbol>(&least);
    for (const Object& number : numbers) {
      const auto* known = std::get_if<int64_t>(&number);
      if (symbol == nullptr || known == nullptr) continue;
      int64_t& bound = machine_.upper_bounds.try_emplace(symbol->slot, *known).first->second;
      bound = std::min(bound, *known);
    }
    return least;
  }

  Object dict_of(const Objects& pairs) const {
    Aggregate given{Form::dict};
    for (const Object& pair : pairs) {
      const Objects parts = unpack(machine_, pair, 2);
      if (!is_known(parts[0])) refuse(parts[0], "the key of a dict");
      given.keys.push_back(parts[0]);
      given.items.push_back(parts[1]);
    }
    return heap_.cell(heap_.aggregate(updated({Form::dict}, given)));
  }

  template <class Change>
  Object changed(Objects items, const Change& change) const {
    change(items, items.begin() + position_in(items));
    return become({Form::list, std::move(items)});
  }

  Object become(Aggregate value) const { return take_over(heap_.aggregate(std::move(value))); }

  Object take_over(const Object& value) const {
    const auto* self = std::get_if<Cell*>(arguments_.data());
    if (self == nullptr) refuse(arguments_[0], "a list or a dict");
    const Object before = (*self)->content;
    replace(machine_, *self, contents_of(value));
    if (type_of(*self) == Type::tensors && !is_known(*self)) {
      may_alias_items(*self, before);
      for (const Object& given : std::span(arguments_).subspan(1)) {
        if (type_of(given) == Type::tensor) may_alias(*self, given);
        may_alias_items(*self, given);
      }
    }
    return *self;
  }

  Machine& machine_;
  Heap& heap_;
  std::string_view name_;
  const Objects& arguments_;
};

}  // namespace

std::optional<Object> call_on_container(Machine& machine, std::string_view name,
                                        const Objects& arguments) {
  const Method method(machine, name, arguments);
  if (const Aggregate* known = if_aggregate(arguments[0])) {
    machine.heap.spend(std::ssize(known->keys) / 8);
    if (name == "len") return std::ssize(known->items);
    if (known->form == Form::dict) return method.on_dict(*known);
    if (Result result = method.on_known_list(known->items)) return result;
  } else if (!is_list(type_of(arguments[0]).value_or(Type::none))) {
    return {};
  }
  return method.on_any_list();
}

}  // namespace tercel::pytorch
