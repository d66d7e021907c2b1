#include "formats/pytorch/evaluation/builtins.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/containers.h"

namespace tercel::pytorch {
namespace {

using Result = std::optional<Object>;

/// Questions that have one answer in inference on Tercel, and calls that change no result.
const std::map<std::string_view, Object>& fixed_answers() {
  static const auto answers = [] {
    std::map<std::string_view, Object> all{{"device", std::string_view("cpu")},
                                           {"layout", int64_t{0}},
                                           {"is_scripting", true},
                                           {"is_contiguous", true},
                                           {"is_cpu", true}};
    for (const char* name :
         {"is_cuda", "is_xpu", "is_mps", "is_meta", "is_nested", "is_sparse", "is_sparse_csr",
          "is_quantized", "is_mkldnn", "requires_grad", "is_grad_enabled", "is_autocast_enabled",
          "is_autocast_cpu_enabled", "_is_tracing", "has_torch_function"}) {
      all[name] = false;
    }
    for (const char* name :
         {"warn", "print", "set_grad_enabled", "_assert_tensor_metadata", "sym_constrain_range",
          "sym_constrain_range_for_size", "profiler._record_function_enter_new",
          "profiler._record_function_enter", "profiler._record_function_exit"}) {
      all[name] = None();
    }
    // So `nn.TransformerEncoder` keeps its padding, and makes no nested tensors.
    all["_nested_tensor_from_mask_left_aligned"] = false;
    return all;
  }();
  return answers;
}

Result is_same(Machine& machine, const Objects& arguments) {
  const bool is_reversed = std::holds_alternative<None>(arguments[0]);
  const Object& object = arguments[is_reversed ? 1 : 0];
  if (!std::holds_alternative<None>(arguments[is_reversed ? 0 : 1])) {
    if (type_of(object) == Type::number) return call(machine, "eq", arguments);
    return arguments[0] == arguments[1];
  }
  if (const Aggregate* aggregate = if_aggregate(object))
    return call(machine, "__not__", {aggregate->is_present});
  if (if_holds<Unusable>(object) != nullptr) refuse(object, "");
  const auto* symbol = if_holds<Symbol>(object);
  if (symbol == nullptr || !symbol->may_be_none) return std::holds_alternative<None>(object);
  return call_row(machine, "__is__", {object, None()});
}

Result format(Machine& machine, const Objects& arguments) {
  const auto* pattern = std::get_if<std::string_view>(arguments.data());
  std::string text(pattern != nullptr ? *pattern : "?");
  size_t place = 0;
  for (const Object& argument : std::span(arguments).subspan(1)) {
    if (place = text.find("{}", place); place == std::string::npos) break;
    const std::string_view filling = machine.heap.text(to_text(argument));
    text.replace(place, 2, filling);
    place += filling.size();
  }
  return machine.heap.text(std::move(text));
}

Result on_text(Machine& machine, std::string_view name, std::string_view text,
               const Objects& arguments) {
  if (name == "len") return std::ssize(text);
  if (name == "type") return text;  // of a device
  if (name == "lower" || name == "upper") {
    std::string changed(text);
    for (char& c : changed)
      c = static_cast<char>((name == "lower" ? tolower : toupper)(static_cast<uint8_t>(c)));
    return machine.heap.text(std::move(changed));
  }
  if (arguments.size() < 2) return {};
  if (name == "join") {
    std::string all;
    for (const Object& item : known_aggregate(arguments[1]).items) {
      all.append(all.empty() ? "" : machine.heap.text(std::string(text)))
          .append(machine.heap.text(to_text(item)));
    }
    return machine.heap.text(std::move(all));
  }
  const auto* other = std::get_if<std::string_view>(&arguments[1]);
  if (other == nullptr || arguments.size() > 2) return {};
  if (name == "add") return machine.heap.text(std::string(text).append(*other));
  if (name == "startswith") return text.starts_with(*other);
  if (name == "endswith") return text.ends_with(*other);
  if (name == "__contains__") return text.find(*other) != std::string_view::npos;
  return {};
}

/// `and` and `or`, where one side decides or drops out.
Result on_truths(bool deciding, const Objects& arguments) {
  for (const size_t side : {0, 1}) {
    const auto* known = std::get_if<bool>(&arguments[side]);
    if (known != nullptr && type_of(arguments[1 - side]) == Type::number)
      return *known == deciding ? arguments[side] : arguments[1 - side];
  }
  return {};
}

}  // namespace

std::optional<Object> call_builtin(Machine& machine, std::string_view name,
                                   const Objects& arguments) {
  if (const auto found = fixed_answers().find(name); found != fixed_answers().end())
    return found->second;
  if (name == "dict" && arguments.empty())
    return machine.heap.cell(machine.heap.aggregate({Form::dict}));
  if (arguments.empty()) return {};
  const Object& first = arguments[0];
  if (name == "RaiseException") throw Raised{to_text(first)};
  if (name.starts_with("quantized.") && name.ends_with("_prepack"))
    return machine.heap.tuple(arguments);
  if (name == "_nested_tensor_from_mask") throw Raised{"Tercel lacks nested tensors"};
  if (name == "format") return format(machine, arguments);
  if (name == "str") return machine.heap.text(to_text(first));
  if (is_among(name, {"detach_", "requires_grad_", "wait", "_unwrap_optional",
                      "unchecked_unwrap_optional"})) {
    return first;
  }
  if (arguments.size() == 2) {
    if (name == "__is__") return is_same(machine, arguments);
    if (name == "__isnot__") return call(machine, "__not__", {*is_same(machine, arguments)});
    if (name == "__and__" || name == "__or__") return on_truths(name == "__or__", arguments);
  }
  if (const auto* text = std::get_if<std::string_view>(&first))
    return on_text(machine, name, *text, arguments);
  return call_on_container(machine, name, arguments);
}

}  // namespace tercel::pytorch
