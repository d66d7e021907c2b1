#include "tercel/model.h"

#include "core/boundary.h"
#include "formats/read.h"
#include "program/description.h"
#include "program/from_graph.h"
#include "runtime/model_state.h"
#include "runtime/session_state.h"

namespace tercel {
namespace {

template <class Read>
std::shared_ptr<const Model::State> state_from(const Read& read) {
  return at_boundary([&] { return std::make_shared<const Model::State>(read()); });
}

}  // namespace

Model::State::State(Program parsed) : program(std::move(parsed)) {
  for (size_t i = 0; i < program.body.inputs.size(); ++i)
    input_positions[program.input(i).name] = i;
}

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  return load({ModelPart(path)}, options);
}

Model load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return load({ModelPart(bytes)}, options);
}

Model load(std::span<const ModelPart> parts, const LoadOptions& options) {
  return Model(state_from([&] { return read_program(parts, options); }));
}

Model::Model(const NamedTensors& inputs, const NamedTensors& outputs)
    : state_(state_from([&] { return program_from_graph(inputs, outputs); })) {}

const std::vector<ValueInfo>& Model::inputs() const { return state_->program.inputs; }
const std::vector<ValueInfo>& Model::outputs() const { return state_->program.outputs; }

const std::vector<ValueInfo>& Model::optional_inputs() const {
  return state_->program.optional_inputs;
}

ModelSummary Model::summary() const { return summarize(state_->program); }

const ModelMetadata& Model::metadata() const { return state_->program.metadata; }

std::string Model::to_dot() const { return tercel::to_dot(state_->program); }

Session Model::prepare(const SessionOptions& options) const {
  return at_boundary([&] { return Session(start_session(state_, options)); });
}

}  // namespace tercel
