// From files to a model, and back.

#include <numeric>

#include "core/boundary.h"
#include "core/fail.h"
#include "formats/read.h"
#include "plugins/plugins.h"
#include "plugins/referred_files.h"
#include "runtime/backend_table.h"
#include "runtime/model_state.h"
#include "tercel/functions.h"
#include "tercel/model_files.h"

namespace tercel {
namespace {

Program program_with(plugins::Signature signature, Encoding encoding) {
  Program program{.format = std::string(name_of(encoding)),
                  .inputs = std::move(signature.inputs),
                  .outputs = std::move(signature.outputs)};
  program.body.inputs.resize(program.inputs.size());
  std::iota(program.body.inputs.begin(), program.body.inputs.end(), 0);
  program.constants.resize(program.inputs.size());
  return program;
}

/// For a model that Tercel lacks something for. One of its valid plug-ins may not.
Model through_plugin(ModelOrigin origin, const std::string& refusal) {
  std::string reasons = refusal;
  for (const std::string& name : plugins_in(origin.options.valid_backends)) {
    try {
      origin = plugins::with_referred_files(origin);
      Program program =
          program_with(plugins::start(name).read_signature(origin), origin.options.encoding);
      return Model(std::make_shared<const Model::State>(std::move(program), std::move(origin),
                                                        NamedArrays(), refusal));
    } catch (const Error& error) {
      reasons += fmt::format("; {}", error.what());
    }
  }
  fail(ErrorCode::unsupported, "{}", reasons);
}

Model model_from(ModelOrigin origin) {
  check_table(origin.options.valid_backends);
  try {
    Program program = import_model(origin);
    return Model(std::make_shared<const Model::State>(std::move(program), std::move(origin)));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return through_plugin(std::move(origin), printable(error.what()));
  }
}

}  // namespace

Model load(const std::filesystem::path& path, const LoadOptions& options) {
  return load({ModelPart(path)}, options);
}

Model load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return load({ModelPart(bytes)}, options);
}

Model load(std::span<const ModelPart> parts, const LoadOptions& options) {
  return at_boundary([&] { return model_from(open_model(parts, options)); });
}

Model load(const ModelFiles& files) {
  return at_boundary([&] {
    ModelOrigin origin{.options = files.options};
    for (const auto& [location, bytes] : files.files) {
      require(bytes.has_value() && bytes.dtype() == DType::u8,
              "each of a model's files must be an array of {}", DType::u8);
      origin.parts.push_back({location, std::make_shared<File>(bytes.on_host())});
    }
    const Model model = model_from(std::move(origin));
    NamedTensors weights;
    for (const auto& [name, array] : files.replaced_weights)
      weights.emplace_back(name, constant(array));
    return weights.empty() ? model : model.with_weights(weights);
  });
}

ModelFiles files_of(const Model& model) {
  return at_boundary([&] {
    const Model::State& state = *model.state();
    if (state.origin.parts.empty())
      fail(ErrorCode::unsupported, "a model that was made by hand has no files");
    ModelFiles files{.options = state.origin.options, .replaced_weights = state.replaced_weights};
    std::map<const File*, Array> read;  // one file may go by many locations
    for (const auto& [location, file] : state.origin.parts) {
      Array& bytes = read[file.get()];
      if (!bytes.has_value()) bytes = file->contents();
      files.files.push_back({location, bytes});
    }
    return files;
  });
}

}  // namespace tercel
