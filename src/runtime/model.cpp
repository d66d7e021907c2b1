#include "tercel/model.h"

#include "core/boundary.h"
#include "core/fail.h"
#include "program/description.h"
#include "program/from_graph.h"
#include "runtime/model_state.h"

namespace tercel {

Model::State::State(Program parsed, ModelOrigin origin, NamedArrays replaced_weights,
                    std::string refusal)
    : program(std::move(parsed)),
      origin(std::move(origin)),
      replaced_weights(std::move(replaced_weights)),
      refusal(std::move(refusal)) {
  for (size_t i = 0; i < program.body.inputs.size(); ++i)
    input_positions[program.input(i).name] = i;
}

void Model::State::expect_imported() const {
  if (!refusal.empty()) fail(ErrorCode::unsupported, "{}", refusal);
}

Model::Model(const NamedTensors& inputs, const NamedTensors& outputs)
    : state_(at_boundary([&] {
        return std::make_shared<const State>(program_from_graph(inputs, outputs),
                                             ModelOrigin{.options = {.name = "model"}});
      })) {}

const std::vector<ValueInfo>& Model::inputs() const { return state_->program.inputs; }
const std::vector<ValueInfo>& Model::outputs() const { return state_->program.outputs; }

const std::vector<ValueInfo>& Model::optional_inputs() const {
  return state_->program.optional_inputs;
}

Encoding Model::encoding() const { return state_->origin.options.encoding; }
const std::string& Model::name() const { return state_->origin.options.name; }
const BackendTable& Model::valid_backends() const { return state_->origin.options.valid_backends; }

ModelSummary Model::summary() const { return summarize(state_->program); }

const ModelMetadata& Model::metadata() const { return state_->program.metadata; }

std::string Model::to_dot() const {
  state_->expect_imported();
  return tercel::to_dot(state_->program);
}

}  // namespace tercel
