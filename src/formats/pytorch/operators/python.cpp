// Python's numbers, strings and lists, where they are not known at load. A list never changes here:
// an operator gives a new one.

#include "core/text.h"
#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/operators/common.h"
#include "ops/slicing.h"

namespace tercel::pytorch {
namespace {

/// What gives a tensor, complex or not, its shape.
Tensor measured(Args a) { return a.complex("self").real; }

Tensor truth(bool holds) { return scalar(DType::boolean, holds ? 1 : 0); }

Tensors extents(Args a) {
  const Tensor x = measured(a);
  Tensors all;
  for (const int64_t extent : x.shape()) all.push_back(integer_constant(extent));
  return all;
}

Tensor extent(Args a) { return integer_constant(measured(a).extent(a.integer("dim", 0))); }

Tensor as_number(const Tensor& x) {
  if (x.dtype() == DType::boolean) return x;
  return cast(x, is_float(x.dtype()) ? DType::f64 : DType::i64);
}

Tensor only_number(Args a) {
  require(a.self().size() == 1, "{} is not one number", a.self().shape());
  return as_number(reshape(a.self(), {}));
}

template <DType dtype>
Tensor item_as(Args a) {
  return cast(only_number(a), dtype);
}

Tensors to_list(Args a) {
  require(a.self().rank() == 1, "it makes a list of one axis, not of {}", a.self().shape());
  return ops::unstack(as_number(a.self()), 0);
}

Tensor list_item(Args a) {
  const Sequence list = a.sequence("self");
  return list.items()[ops::resolve_position(a.integer("index"), list.size())];
}

Sequence with_item(Args a) {
  Tensors items = a.tensors("self");
  items[ops::resolve_position(a.integer("index"), std::ssize(items))] = a.tensor("value");
  return Sequence(std::move(items));
}

Sequence with_inserted(Args a) {
  Tensors items = a.tensors("self");
  items.insert(items.begin() + ops::stretch_of(a.integer("index"), {}, 1, std::ssize(items)).start,
               a.tensor("value"));
  return Sequence(std::move(items));
}

Sequence without_item(Args a) {
  Tensors items = a.tensors("self");
  items.erase(items.begin() + ops::resolve_position(a.integer("index"), std::ssize(items)));
  return Sequence(std::move(items));
}

Sequence list_slice(Args a) {
  const Sequence list = a.sequence("self");
  const auto [start, count, step] = ops::stretch_of(
      a.optional_integer("start"), a.optional_integer("end"), a.integer("step", 1), list.size());
  Tensors items;
  for (int64_t i = 0; i < count; ++i) items.push_back(list.items()[start + i * step]);
  return Sequence(std::move(items));
}

Sequence joined(Args a) {
  Sequence list = a.sequence("self");
  for (const Tensor& x : a.tensors("other")) list = list.appended(x);
  return list;
}

Sequence repeated(Args a) {
  const Tensors once = a.tensors("self");
  const int64_t count = element_count({std::max<int64_t>(a.integer("other"), 0), std::ssize(once)});
  require(count <= 1 << 24, "a list cannot have {} items", count);
  Tensors items;
  for (int64_t i = 0; i < count; ++i) items.push_back(once[i % std::ssize(once)]);
  return Sequence(std::move(items));
}

/// Of strings, or of lists of numbers.
Tensor are_equal(Args a) {
  if (!a.has("self") || !a.has("other")) return truth(a.has("self") == a.has("other"));
  const Tensor x = a.self();
  const Tensor y = a.tensor("other");
  return x.shape() == y.shape() ? xp::all(xp::equal(x, y)) : truth(false);
}

Tensor differ(Args a) { return logical_not(are_equal(a)); }

Tensor range_length(Args a) {
  const Tensor step = a.tensor("step");
  return maximum(-xp::floor_divide(a.self() - a.tensor("stop"), step), 0);
}

Tensor assertion(Args a) {
  require(a.flag("self"), "{}", printable(a.text("message", "an assertion of the model fails")));
  return truth(true);
}

}  // namespace

Rows python_rows() {
  using enum Gives;
  return {
      {"size sym_size", "self:any, dim:int", extent, measure},
      {"size shape", "self:any", extents, measures},
      {"dim", "self:any", [](Args a) { return integer_constant(measured(a).rank()); }, measure},
      {"numel sym_numel", "self:any", [](Args a) { return integer_constant(measured(a).size()); },
       measure},
      {"dtype", "self", [](Args a) { return integer_constant(code_of(a.self().dtype())); },
       measure},
      {"is_floating_point", "self", [](Args a) { return truth(is_float(a.self().dtype())); },
       measure},
      {"is_complex", "self:any", [](Args a) { return truth(a.type("self") == Type::complex); },
       measure},
      {"_shape_as_tensor", "self",
       [](Args a) {
         return constant(Array::of<int64_t>({a.self().rank()},
                                            {a.self().shape().begin(), a.self().shape().end()}));
       }},
      {"len", "self:list", [](Args a) { return integer_constant(a.sequence("self").size()); },
       measure},
      {"len", "self", extent, measure},
      {"item _local_scalar_dense ScalarImplicit", "self", only_number, number},
      {"Int IntImplicit sym_int", "self", item_as<DType::i64>, number},
      {"Float FloatImplicit sym_float", "self", item_as<DType::f64>, number},
      {"Bool is_nonzero", "self", item_as<DType::boolean>, number},
      {"NumToTensor", "self", first_argument},
      {"tolist", "self", to_list, numbers},
      {"sym_ite", "self, yes, no", [](Args a) { return a.tensor(a.flag("self") ? "yes" : "no"); },
       number},
      {"__range_length", "self, stop, step", range_length, number},
      {"__derive_index", "self, start, step",
       [](Args a) { return a.self() * a.tensor("step") + a.tensor("start"); }, number},
      {"__is__", "self:any, other:None", [](Args a) { return truth(!a.has("self")); }, measure},
      {"__getitem__ getitem", "self:list, index", list_item, item},
      {"_set_item", "self:list, index, value", with_item, list},
      {"Delete", "self:list, index", without_item, list},
      {"insert", "self:list, index, value", with_inserted, list},
      {"append", "self:list, value",
       [](Args a) { return a.sequence("self").appended(a.tensor("value")); }, list},
      {"list copy", "self:list", [](Args a) { return a.sequence("self"); }, list},
      {"slice", "self:list, start, end, step", list_slice, list},
      {"add", "self:list, other:list", joined, list},
      {"mul", "self:list, other:int", repeated, list},
      {"mul", "other:int, self:list", repeated, list},
      {"__contains__", "self:list, value",
       [](Args a) { return xp::any(xp::equal(a.self(), a.tensor("value"))); }, number},
      {"eq", "self:list, other", are_equal, number},
      {"eq", "self:str, other", are_equal, number},
      {"ne", "self:list, other", differ, number},
      {"ne", "self:str, other", differ, number},
      {"sum sym_sum", "self:list", [](Args a) { return xp::sum(a.self()); }, number},
      {"max", "self:list", [](Args a) { return xp::max(a.self()); }, number},
      {"min", "self:list", [](Args a) { return xp::min(a.self()); }, number},
      {"all", "self:list", [](Args a) { return xp::all(a.self()); }, number},
      {"any", "self:list", [](Args a) { return xp::any(a.self()); }, number},
      {"_assert_scalar _assert_async _assert", "self, message", assertion, check},
  };
}

}  // namespace tercel::pytorch
