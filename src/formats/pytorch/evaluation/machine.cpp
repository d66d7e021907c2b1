#include "formats/pytorch/evaluation/machine.h"

#include "tercel/functions.h"

namespace tercel::pytorch {
namespace {

// In units of `Heap::spend`. A small file may expand to about 400,000 steps.
constexpr int64_t least_budget = 8'000'000;
constexpr int64_t work_of_step = 16;

}  // namespace

Machine::Machine(const LoadOptions& load_options, int64_t file_size)
    : options(load_options), heap(least_budget + file_size / 8) {}

std::vector<Slot> Machine::emit(const Operator& implementation, std::vector<Slot> operands,
                                size_t results, std::vector<Block> blocks) {
  heap.spend(work_of_step + static_cast<int64_t>(operands.size() + results + place.size() / 32));
  Step step{place, std::string(implementation.name), &implementation, 0, std::move(operands)};
  while (step.outputs.size() < results) step.outputs.push_back(listing.new_slot());
  return listing.block().lines.emplace_back(Line{std::move(step), std::move(blocks)}).step.outputs;
}

std::vector<Slot> Machine::emit(Task task, size_t results) {
  std::vector<Slot> slots = emit(steps::task, std::move(task.operation.operands), results);
  Step& step = listing.block().lines.back().step;
  step.operation = task.mode == Mode::write_back ? "write through " : "";
  step.operation += task.operation.name;
  step.kept->value = std::make_shared<const Task>(std::move(task));
  return slots;
}

Tensor Machine::literal(const Object& object) {
  if (const auto* integer = std::get_if<int64_t>(&object)) {
    Tensor& known = integers_[*integer];
    if (!known) known = integer_constant(*integer);
    return known;
  }
  heap.spend(work_of_step / 2);
  if (const auto* flag = std::get_if<bool>(&object)) return scalar(DType::boolean, *flag ? 1 : 0);
  if (const auto* real = std::get_if<double>(&object)) return scalar(DType::f64, *real);
  if (std::holds_alternative<None>(object) || object == Object(Absence::undefined)) return {};
  const std::string_view text = known_text(object);
  heap.spend(std::ssize(text) / int64_t{sizeof(Object)});
  return text_constant(text);
}

}  // namespace tercel::pytorch
