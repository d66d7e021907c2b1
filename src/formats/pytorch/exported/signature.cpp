#include "formats/pytorch/exported/signature.h"

#include <re2/re2.h>

#include "core/text.h"
#include "formats/context.h"
#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/control.h"

namespace tercel::pytorch {
namespace {

/// factor * symbol + offset, which is all that an input's size can be.
struct Size {
  std::string symbol;
  int64_t factor = 1;
  int64_t offset = 0;
};

/// From SymPy's spelling. The symbol is empty if it is of another form.
Size parse_size(const Json& size) {
  static const RE2 linear(
      R"((?:Add\()?(?:Mul\(Integer\((\d{1,9})\), )?Symbol\('(\w+)'[^()]*\)\)?(?:, Integer\((-?\d{1,9})\)\))?)");
  std::string factor;
  std::string offset;
  Size parsed;
  if (!RE2::FullMatch(size.at("as_expr").at("expr_str").get<std::string>(), linear, &factor,
                      &parsed.symbol, &offset))
    return {};
  if (!factor.empty()) parsed.factor = std::stoll(factor);
  if (!offset.empty()) parsed.offset = std::stoll(offset);
  return parsed;
}

Object nested(Heap& heap, const Json& module, const Json& tree, std::span<const Object>& leaves,
              int depth) {
  check_nesting(depth);
  if (tree.at("type").is_null()) {
    if (leaves.empty()) fail(ErrorCode::invalid_model, "it has fewer outputs than it declares");
    return std::exchange(leaves, leaves.subspan(1)).front();
  }
  Aggregate result{Form::tuple};
  for (const Json& child : tree.at("children_spec"))
    result.items.push_back(nested(heap, module, child, leaves, depth + 1));

  // The keys of a dict are JSON inside a string, and a named tuple's are elsewhere.
  const Json& context = tree.at("context");
  if (!context.is_string()) return heap.aggregate(std::move(result));
  const Json parsed = Json::parse(text_of(context), nullptr, false);
  const auto tuples = module.find("treespec_namedtuple_fields");
  const bool is_named = tuples != module.end() && tuples->contains(text_of(context));
  const Json& keys = is_named ? tuples->at(text_of(context)).at("field_names") : parsed;
  if (keys.is_array() && keys.size() == result.items.size() &&
      std::ranges::all_of(keys, &Json::is_primitive)) {
    for (const Json& key : keys)
      result.keys.emplace_back(heap.text(key.is_string() ? key.get<std::string>() : key.dump()));
  }
  return heap.aggregate(std::move(result));
}

}  // namespace

void describe(const Json& tensor, ValueInfo& info) {
  const int64_t code = code_of_exported(tensor.at("dtype").get<int64_t>());
  if (is_complex_code(code)) fail(ErrorCode::unsupported, "its input {:?} is complex", info.name);
  info.dtype = dtype_from_code(code);
  info.declares_dtype = true;
  info.shape.emplace();
  for (const Json& size : tensor.at("sizes")) {
    if (size.contains("as_int")) {
      info.shape->push_back({element_count({size.at("as_int").get<int64_t>()})});
    } else {
      const auto [symbol, factor, offset] = parse_size(size);
      info.shape->push_back({{}, factor == 1 && offset == 0 ? symbol : ""});
    }
  }
}

void SizeChecks::add_tensor(const Object& input, const std::string& name, const Json& tensor) {
  const Json& sizes = tensor.at("sizes");
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes.at(axis).contains("as_int")) continue;  // the input's shape says so
    add_size(call(machine_, "size", {input, axis}), fmt::format("axis {} of {:?}", axis, name),
             sizes.at(axis));
  }
}

void SizeChecks::add_size(Object size, const std::string& where, const Json& declared) {
  const auto expect = [&](std::string_view relation, const Object& a, const Object& b,
                          const std::string& rule) {
    check(machine_, call(machine_, relation, {a, b}),
          fmt::format("the model was exported for inputs where {} {}", where, rule));
  };
  if (declared.contains("as_int")) {
    const auto fixed = declared.at("as_int").get<int64_t>();
    expect("eq", size, fixed, fmt::format("is {}", fixed));
    return;
  }
  const auto [symbol, factor, offset] = parse_size(declared);
  if (symbol.empty()) return;
  if (offset != 0) size = call(machine_, "sub", {size, offset});
  if (factor != 1) {
    expect("eq", call(machine_, "remainder", {size, factor}), int64_t{0},
           fmt::format("is {} n + {}", factor, offset));
    size = call(machine_, "floordiv", {size, factor});
  }
  const auto [first, is_new] = symbols_.try_emplace(symbol, Use{size, where});
  if (!is_new) {
    expect("eq", size, first->second.size, "goes with " + first->second.where);
  } else if (ranges_.contains(symbol)) {
    const Json& least = ranges_.at(symbol).at("min_val");
    const Json& most = ranges_.at(symbol).at("max_val");
    const auto extent_at = [&, f = factor, o = offset](const Json& bound) {
      return bound.get<double>() * static_cast<double>(f) + static_cast<double>(o);
    };
    // PyTorch records 2 for a size that may also be 0 or 1.
    if (least.is_number() && least > 2)
      expect("ge", size, least.get<int64_t>(), fmt::format("is at least {}", extent_at(least)));
    if (most.is_number())
      expect("le", size, most.get<int64_t>(), fmt::format("is at most {}", extent_at(most)));
  }
}

Object nested_outputs(Heap& heap, const Json& module, const Objects& outputs) {
  const Json tree =
      Json::parse(text_of(module.at("module_call_graph").at(0).at("signature").at("out_spec")));
  std::span<const Object> leaves = outputs;
  const Object result = nested(heap, module, tree.at(1), leaves, 0);
  if (!leaves.empty()) fail(ErrorCode::invalid_model, "it has more outputs than it declares");
  return result;
}

}  // namespace tercel::pytorch
