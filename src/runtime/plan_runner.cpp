#include "runtime/plan_runner.h"

#include <algorithm>

#include "core/fail.h"
#include "runtime/arguments.h"
#include "runtime/carried_state.h"
#include "runtime/values.h"

namespace tercel {
namespace {

/// What a runner shares with its clones.
struct Engine {
  Engine(const std::shared_ptr<const Model::State>& model, Target chosen,
         const SessionOptions& options)
      : target(std::move(chosen)),
        placement{target.backend_name, target.device, target.threads},
        planner({model, &model->program}, target.backend, resolve_feedback(*model, options.state),
                default_cache_bytes, target.threads, target.home) {}

  const Target target;
  const Placement placement;
  Planner planner;
};

bool has_part_on_gpu(const Value& value) {
  if (const auto* array = std::get_if<Array>(&value)) return is_on_gpu(*array);
  const auto* arrays = std::get_if<std::vector<Array>>(&value);
  return arrays != nullptr && std::ranges::any_of(*arrays, is_on_gpu);
}

class PlanRunner final : public Runner {
 public:
  explicit PlanRunner(std::shared_ptr<Engine> engine)
      : engine_(std::move(engine)), planner_(engine_->planner), carried_(planner_) {}

  const Placement& placement() const override { return engine_->placement; }

  std::unique_ptr<Runner> clone() override {
    auto copy = std::make_unique<PlanRunner>(engine_);
    CarriedState::Turn(carried_).copy_to(copy->carried_);
    return copy;
  }

  void run(std::span<const Array> inputs, std::span<Array> outputs,
           std::span<const Array> spares) override {
    gpu::Device* gpu = engine_->target.gpu;
    const Room room{gpu != nullptr && std::ranges::any_of(inputs, is_on_gpu) ? gpu : nullptr,
                    spares};
    if (feedback().empty()) {
      execute(*planner_.specialize({inputs}), {inputs}, outputs, room);
      return;
    }
    CarriedState::Turn turn(carried_);
    const Arguments arguments = turn.complete(inputs);
    const std::shared_ptr<const Specialization> specialization = turn.specialize();
    execute(*specialization, arguments, turn.add_buffers(*specialization, outputs), room);
    turn.commit(*specialization, outputs);
  }

  std::vector<Value> run_values(std::span<const Value> inputs) override {
    if (!feedback().empty())
      return run_tensors(inputs, program().outputs.size(), "a session with state");
    LazyValues values;
    values.reserve(inputs.size());
    for (const Value& input : inputs) values.push_back(lazy(input));
    check_inputs(program(), values);
    std::vector<Value> outputs = planner_.execute(values);
    const bool stays = std::ranges::any_of(inputs, has_part_on_gpu);
    for (Value& output : outputs) move_value(output, stays ? engine_->target.gpu : nullptr);
    return outputs;
  }

  void inspect(std::span<const Array> inputs, const Look& look) override {
    if (feedback().empty()) {
      look(planner_, Arguments{inputs});
      return;
    }
    CarriedState::Turn turn(carried_);
    look(planner_, turn.complete(inputs));
  }

  int64_t plans_made() const override { return planner_.evaluator().plans_made(); }

  std::span<const Feedback> feedback() const override { return planner_.feedback(); }
  NamedArrays state() override { return CarriedState::Turn(carried_).values(); }
  void set_state(const NamedArrays& state) override { CarriedState::Turn(carried_).assign(state); }
  void reset_state() override { CarriedState::Turn(carried_).reset(); }

 private:
  /// Where new outputs go.
  struct Room {
    gpu::Device* device;
    std::span<const Array> spares;

    Array for_output(size_t position, const Specialization::Form& form) const {
      const bool has_spare = !spares.empty() && form.describes(spares[position]) &&
                             holder_of(spares[position]) == device;
      return has_spare ? spares[position] : form.allocate(device);
    }
  };

  const Program& program() const { return planner_.program(); }

  void execute(const Specialization& specialization, const Arguments& arguments,
               std::span<Array> outputs, const Room& room) {
    if (!specialization.plan) {
      run_as_segments(arguments, outputs, room.device);
      return;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Specialization::Form& form = specialization.outputs[i];
      if (outputs[i].has_value()) {
        check_output(program().outputs[i], outputs[i], form.dtype, form.shape);
      } else {
        outputs[i] = room.for_output(i, form);
      }
    }
    specialization.run(arguments.arrays, outputs);
  }

  /// New outputs go to `destination`, apart from state, which stays where it is.
  void run_as_segments(const Arguments& arguments, std::span<Array> outputs,
                       gpu::Device* destination) {
    std::vector<Value> results = planner_.execute(arguments);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const ValueInfo& info = program().outputs[i];
      auto* result = std::get_if<Array>(&results[i]);
      require(result != nullptr, "output {:?} is no tensor, so the model takes `run_values`",
              info.name);
      if (outputs[i].has_value()) {
        require(result->dtype() != DType::string, "output {:?} holds strings, so it takes no array",
                info.name);
        check_output(info, outputs[i], result->dtype(), result->shape());
        copy_elements(*result, outputs[i]);
      } else if (is_fed_by_output(feedback(), i)) {
        outputs[i] = std::move(*result);
      } else {
        outputs[i] = moved_to(destination, std::move(*result));
      }
    }
  }

  const std::shared_ptr<Engine> engine_;
  Planner& planner_;
  CarriedState carried_;
};

}  // namespace

std::unique_ptr<Runner> make_plan_runner(const Model& model, Target target,
                                         const SessionOptions& options) {
  model.state()->expect_imported();
  auto runner = std::make_unique<PlanRunner>(
      std::make_shared<Engine>(model.state(), std::move(target), options));
  if (options.batch || !options.shapes.empty()) {
    runner->inspect(inputs_to_plan_for(*model.state(), options, runner->feedback()),
                    std::mem_fn(&Planner::plan_ahead));
  }
  return runner;
}

}  // namespace tercel
