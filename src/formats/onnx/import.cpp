#include "formats/onnx/import.h"

#include <map>

#include "formats/context.h"
#include "formats/onnx/attributes.h"
#include "formats/onnx/declarations.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/nodes.h"
#include "formats/onnx/operators/table.h"
#include "formats/onnx/tensors.h"
#include "program/builder.h"

namespace tercel::onnx {
namespace {

// A later one may change what an operator means.
constexpr int64_t newest_opset = 26;

/// The version of each domain that a model imports.
using Opsets = std::map<std::string_view, int64_t>;

Opsets read_opsets(const Message& model) {
  Opsets opsets;
  for (const Message& opset : model.messages(field::model::opset_import)) {
    opsets[canonical_domain(opset.text(field::opset::domain))] =
        opset.integer(field::opset::version);
  }
  // Operator sets came with IR version 3.
  if (model.integer(field::model::ir_version) < 3) opsets.try_emplace("", 1);
  if (opsets.empty()) {
    fail(ErrorCode::invalid_model, "it imports no operator set; is it a truncated download?");
  }
  return opsets;
}

class Importer {
 public:
  Importer(const Message& model, Source& source)
      : source_(source),
        opsets_(read_opsets(model)),
        builder_(opsets_.contains("") ? fmt::format("ONNX, opset {}", opsets_.at("")) : "ONNX") {}

  Program read(const Message& graph) && {
    for (const Message& sparse : graph.messages(field::graph::sparse_initializer)) {
      fail(ErrorCode::unsupported, "initializer {:?}: sparse tensors are not supported",
           sparse.message(field::sparse_tensor::values).text(field::tensor::name));
    }
    for (const Message& tensor : graph.messages(field::graph::initializer)) {
      const std::string_view name = tensor.text(field::tensor::name);
      builder_.add_constant(builder_.slot_named(name), reading("initializer", name, [&] {
                              return read_tensor(tensor, source_);
                            }));
    }
    for (const Message& input : graph.messages(field::graph::input)) {
      auto [slot, info] = declare("input", input);
      if (!info.declares_dtype) fail(ErrorCode::invalid_model, "input {:?} has no type", info.name);
      builder_.add_input(slot, std::move(info));
    }
    for (const Message& node : graph.messages(field::graph::node)) {
      const std::string_view name = node_name(node);
      builder_.add_step(reading("node", name, [&] { return read_step(name, node); }));
    }
    for (const Message& output : graph.messages(field::graph::output)) {
      auto [slot, info] = declare("output", output);
      builder_.add_output(slot, std::move(info));
    }
    return std::move(builder_).finish();
  }

 private:
  std::pair<Slot, ValueInfo> declare(std::string_view role, const Message& value_info) {
    const std::string_view name = value_info.text(field::value_info::name);
    return {builder_.slot_named(name),
            reading(role, name, [&] { return read_declaration(value_info); })};
  }

  Step read_step(std::string_view name, const Message& node) {
    const std::string_view domain = canonical_domain(node.text(field::node::domain));
    Step step{.name = std::string(name),
              .operation = operation_of(node),
              .implementation = find_operator(domain, node.text(field::node::op_type)),
              .version = version_of(domain),
              .inputs = slots_named(node.texts(field::node::input)),
              .outputs = slots_named(node.texts(field::node::output))};
    // Only a file that changes while it is parsed gets here without one.
    if (step.implementation == nullptr) fail(ErrorCode::invalid_model, "its operator is unknown");
    read_attributes(node, source_, step);
    return step;
  }

  int version_of(std::string_view domain) const {
    const auto opset = opsets_.find(domain);
    if (opset == opsets_.end() || opset->second < 1) {
      fail(ErrorCode::invalid_model, "the model imports no version of its domain {:?}", domain);
    }
    if (opset->second > newest_opset) {
      fail(ErrorCode::unsupported, "it is of opset {}, and the newest that Tercel knows is {}",
           opset->second, newest_opset);
    }
    return static_cast<int>(opset->second);
  }

  std::vector<Slot> slots_named(const std::vector<std::string_view>& names) {
    std::vector<Slot> slots;
    slots.reserve(names.size());
    for (const std::string_view name : names) {
      slots.push_back(name.empty() ? left_out : builder_.slot_named(name));
    }
    return slots;
  }

  Source& source_;
  Opsets opsets_;
  ProgramBuilder builder_;
};

}  // namespace

bool recognizes(std::string_view bytes) {
  // Writers put the IR version first. Its tag is a control character, so no text begins with it.
  const Message model(bytes);
  const bool begins_with_version = bytes.size() > 1 && bytes[0] == '\x08' && bytes[1] != '\0';
  if (model.is_cut_short()) return begins_with_version;
  return model.reaches(field::model::ir_version) && model.reaches(field::model::graph);
}

Program import_model(Source& source) {
  const Message model(source.bytes());
  if (model.is_cut_short()) {
    fail(ErrorCode::invalid_model,
         "{} begins like an ONNX model but ends too early, after {} bytes; is it a truncated "
         "download?",
         source.name(), source.bytes().size());
  }
  std::string missing;
  try {
    const Message graph = model.message(field::model::graph);
    missing = missing_operators(graph);
    if (missing.empty()) {
      Program program = Importer(model, source).read(graph);
      program.metadata = read_metadata(model);
      return program;
    }
  } catch (const Error& error) {
    const bool invalid = error.code() == ErrorCode::invalid_model;
    fail(error.code(), "{} {}: {}", source.name(),
         invalid ? "is not a valid ONNX model" : "cannot be loaded", error.what());
  }
  fail(ErrorCode::unsupported, "{} uses {}", source.name(), missing);
}

}  // namespace tercel::onnx
