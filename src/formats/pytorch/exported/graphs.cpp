#include "formats/pytorch/exported/graphs.h"

#include <charconv>

#include "formats/context.h"
#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/control.h"

namespace tercel::pytorch {
namespace {

/// JSON has no infinity and no NaN, so those are strings.
double real_of(const Json& number) {
  if (!number.is_string()) return number.get<double>();
  const std::string_view text = text_of(number);
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
    fail(ErrorCode::invalid_model, "{:?} is no number", text);
  return value;
}

/// "add" for "torch.ops.aten.add.Tensor", and for "_operator.add" too.
std::string_view operator_name(std::string_view target) {
  for (const std::string_view prefix :
       {"torch.ops.aten.", "torch.ops.higher_order.", "torch.ops."}) {
    if (!target.starts_with(prefix)) continue;
    target.remove_prefix(prefix.size());
    return target.substr(0, target.rfind('.'));
  }
  const bool is_pythons = target.starts_with("_operator.") || target.starts_with("math.") ||
                          target.starts_with("torch.") || target.starts_with("builtins.");
  return is_pythons ? target.substr(target.rfind('.') + 1) : target;
}

bool is_contiguous(const Json& tensor) {
  const Json& sizes = tensor.at("sizes");
  int64_t dense = 1;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    const std::optional<int64_t> size = hint_of(sizes.at(axis));
    if (!size || (size != 1 && hint_of(tensor.at("strides").at(axis)) != dense)) return false;
    dense = element_count({dense, *size});
  }
  return hint_of(tensor.at("storage_offset")) == 0;
}

}  // namespace

std::pair<std::string_view, const Json&> member_of(const Json& choice) {
  if (!choice.is_object() || choice.size() != 1)
    fail(ErrorCode::invalid_model, "a value has {} kinds in place of one", choice.size());
  return {choice.begin().key(), choice.front()};
}

std::string_view text_of(const Json& text) { return text.get_ref<const std::string&>(); }

std::optional<int64_t> hint_of(const Json& size) {
  const auto [kind, value] = member_of(size);
  if (kind == "as_int") return value.get<int64_t>();
  const Json& hint = value.at("hint");
  return hint.is_null() ? std::nullopt : std::optional(hint.at("as_int").get<int64_t>());
}

Object ExportedGraph::named(const Json& name) {
  const auto found = values_.find(text_of(name));
  if (found == values_.end()) fail(ErrorCode::invalid_model, "nothing defines {:?}", text_of(name));
  return found->second;
}

Object ExportedGraph::value_of(const Json& argument, int depth) {
  check_nesting(depth);
  if (argument.is_object() && argument.contains("name")) return named(argument.at("name"));
  if (argument.is_boolean()) return argument.get<bool>();
  if (argument.is_number_integer()) return argument.get<int64_t>();
  const auto [kind, value] = member_of(argument);
  if (kind == "as_none") return {};
  if (kind == "as_name") return named(value);
  if (kind == "as_float") return real_of(value);
  if (kind == "as_string") return text_of(value);
  if (kind == "as_scalar_type") return code_of_exported(value.get<int64_t>());
  if (kind == "as_device") return std::string_view("cpu");
  if (kind == "as_graph" || kind == "as_operator" || kind == "as_complex" ||
      kind == "as_custom_obj")
    return Unusable{machine_.heap.text(fmt::format("arguments of the kind {:?}", kind.substr(3)))};
  if (!value.is_array()) return value_of(value, depth + 1);
  Objects items;
  for (const Json& item : value) {
    items.push_back(kind == "as_floats"    ? real_of(item)
                    : kind == "as_strings" ? text_of(item)
                                           : value_of(item, depth + 1));
  }
  return machine_.heap.list(std::move(items));
}

void ExportedGraph::define_tensor(const Json& name, const Object& value) {
  values_[text_of(name)] = value;
  const Json& tensors = graph_.at("tensor_values");
  const auto described = tensors.find(text_of(name));
  if (const auto* cell = std::get_if<Cell*>(&value); cell != nullptr && described != tensors.end())
    (*cell)->is_contiguous = is_contiguous(*described);
}

void ExportedGraph::define(const Json& argument, const Object& value) {
  const auto [kind, declared] = member_of(argument);
  if (kind == "as_tensors") {
    const Objects items = unpack(machine_, value, declared.size());
    for (size_t i = 0; i < items.size(); ++i) define_tensor(declared.at(i).at("name"), items[i]);
  } else if (declared.contains("name")) {
    define_tensor(declared.at("name"), value);
  } else if (declared.contains("as_name")) {
    values_[text_of(declared.at("as_name"))] = value;
  }
}

Objects ExportedGraph::run(const Objects& inputs) {
  check_nesting(depth_);
  const Json& declared = graph_.at("inputs");
  if (declared.size() != inputs.size())
    fail(ErrorCode::invalid_model, "a graph of {} inputs gets {}", declared.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) define(declared.at(i), inputs[i]);
  for (const Json& node : graph_.at("nodes")) run_node(node);
  Objects outputs;
  for (const Json& output : graph_.at("outputs")) outputs.push_back(value_of(output));
  return outputs;
}

void ExportedGraph::run_node(const Json& node) {
  const std::string_view target = text_of(node.at("target"));
  const std::string_view name = operator_name(target);
  const Json& outputs = node.at("outputs");
  machine_.heap.spend(4);
  const Json& first = outputs.empty() ? outputs : member_of(outputs.front()).second;
  machine_.place = first.contains("name") ? text_of(first.at("name")) : name;

  std::optional<Objects> results;
  if (target.starts_with("torch.ops.higher_order."))
    results = run_higher_order(name, node.at("inputs"));
  if (!results) {
    Objects positional;
    Keywords keywords;
    for (const Json& input : node.at("inputs")) {
      constexpr int by_keyword = 2;
      if (input.at("kind") == by_keyword) {
        keywords.emplace_back(text_of(input.at("name")), value_of(input.at("arg")));
      } else {
        positional.push_back(value_of(input.at("arg")));
      }
    }
    const Object result = call(machine_, name, positional, keywords);
    results = outputs.size() > 1 ? unpack(machine_, result, outputs.size())
                                 : Objects(outputs.size(), result);
  }
  // The results of a graph may be declared as one list.
  if (outputs.size() == 1 && first.is_array() && target.starts_with("torch.ops.higher_order."))
    results = Objects{machine_.heap.list(*results)};
  if (results->size() < outputs.size())
    fail(ErrorCode::invalid_model, "it gives {} results, not {}", results->size(), outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) define(outputs.at(i), (*results)[i]);
}

Objects ExportedGraph::run_inner(const Json& input, const Objects& operands) {
  return ExportedGraph(machine_, input.at("arg").at("as_graph").at("graph"), depth_ + 1)
      .run(operands);
}

std::optional<Objects> ExportedGraph::run_higher_order(std::string_view name, const Json& inputs) {
  Heap& heap = machine_.heap;
  const auto value = [&](size_t i) { return value_of(inputs.at(i).at("arg")); };
  const auto items = [&](size_t i) { return known_aggregate(value(i)).items; };
  const auto followed_by = [](Objects first, const Objects& more) {
    first.insert(first.end(), more.begin(), more.end());
    return first;
  };
  if (name == "cond") {
    const auto side = [&](size_t i) {
      return [&, i] { return heap.tuple(run_inner(inputs.at(i), items(3))); };
    };
    return known_aggregate(branch(machine_, value(0), side(1), side(2))).items;
  }
  if (name == "while_loop") {
    Cell* carried = heap.cell(heap.tuple(items(2)));
    const auto run_on_carried = [&](size_t i) {
      return heap.tuple(
          run_inner(inputs.at(i), followed_by(known_aggregate(carried).items, items(3))));
    };
    loop(
        machine_, [&] { return unpack(machine_, run_on_carried(0), 1)[0]; },
        [&] { heap.write(carried, run_on_carried(1)); });
    return known_aggregate(carried).items;
  }
  const bool sets_gradients = name == "wrap_with_set_grad_enabled";
  if (!sets_gradients && (name != "wrap_with_autocast" || value(2) != Object(false))) return {};
  const size_t graph = sets_gradients ? 1 : 4;
  Objects operands;
  for (size_t i = graph + 1; i < inputs.size(); ++i) operands.push_back(value(i));
  return run_inner(inputs.at(graph), operands);
}

}  // namespace tercel::pytorch
