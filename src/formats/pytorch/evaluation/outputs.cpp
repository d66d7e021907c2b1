#include "formats/pytorch/evaluation/outputs.h"

#include "core/text.h"
#include "formats/context.h"
#include "formats/pytorch/evaluation/calls.h"

namespace tercel::pytorch {
namespace {

void add_named(Machine& machine, const Object& object, const std::string& name,
               const std::function<void(Slot, ValueInfo&)>& declare, int depth) {
  check_nesting(depth);
  machine.heap.spend(8 + std::ssize(name) / 8);
  if (const Aggregate* aggregate = if_aggregate(object)) {
    for (size_t i = 0; i < aggregate->items.size(); ++i) {
      const Object& item = aggregate->items[i];
      const std::string inner =
          aggregate->keys.empty()
              ? fmt::format("{}_{}", name.empty() ? "output" : name, i)
              : (name.empty() ? "" : name + ".") + printable(to_text(aggregate->keys[i]));
      add_named(machine, aggregate->form == Form::instance ? contents_of(item) : item, inner,
                declare, depth + 1);
    }
    return;
  }
  const std::optional<Type> type = type_of(object);
  if (!type) refuse(object, "an output");
  if (type == Type::none || type == Type::text) return;
  const auto* symbol = if_holds<Symbol>(object);
  ValueInfo info{.name = name.empty() ? "output" : name,
                 .declares_dtype = false,
                 .kind = type == Type::tensors ? ValueKind::sequence : ValueKind::tensor,
                 .may_be_absent = symbol != nullptr && symbol->may_be_none};
  const Slot slot = slot_of(machine, type == Type::complex ? call(machine, "view_as_real", {object})
                                     : type == Type::numbers ? call(machine, "clone", {object})
                                                             : object);
  if (declare) declare(slot, info);
  machine.listing.add_output(slot, std::move(info));
}

}  // namespace

void add_outputs(Machine& machine, const Object& result,
                 const std::function<void(Slot, ValueInfo&)>& declare) {
  add_named(machine, result, "", declare, 0);
}

Program evaluated(Machine& machine, std::string format, const std::function<void()>& evaluate) {
  try {
    evaluate();
  } catch (const Raised& raised) {
    machine.missing.expect_none();
    fail(ErrorCode::unsupported, "whatever its inputs, it raises {:?}", raised.message);
  } catch (const Error& error) {
    machine.missing.expect_none();
    const bool is_unsupported = error.code() == ErrorCode::unsupported;
    fail(is_unsupported ? ErrorCode::unsupported : ErrorCode::invalid_model, "{}{}",
         machine.place.empty() ? "" : fmt::format("node {:?}: ", machine.place), error.what());
  }
  machine.missing.expect_none();
  return std::move(machine.listing).finish(std::move(format));
}

}  // namespace tercel::pytorch
