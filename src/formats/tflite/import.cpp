#include "formats/tflite/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "formats/tflite/fields.h"
#include "formats/tflite/subgraphs.h"
#include "formats/tflite/tensors.h"
#include "reference/reference.h"

namespace tercel::tflite {
namespace {

std::string keys_of(std::span<const Table> signatures) {
  std::vector<std::string_view> keys;
  for (const Table& signature : signatures) keys.push_back(signature.text(field::signature::key));
  return fmt::format("{}", fmt::join(keys, ", "));
}

/// No table for a model without signatures.
Table choose_signature(std::span<const Table> signatures, std::string_view wanted) {
  for (const Table& signature : signatures) {
    if (signature.text(field::signature::key) == (wanted.empty() ? "serving_default" : wanted))
      return signature;
  }
  require(wanted.empty(), "it has no signature {:?}; it has {}", wanted,
          signatures.empty() ? "none" : keys_of(signatures));
  return signatures.empty() ? Table() : signatures[0];
}

/// In the subgraph's order, under the signature's names if there is one.
std::vector<Port> ports_of(const Table& subgraph, int list, const Table& signature, int names) {
  const std::vector<Table> tensors = subgraph.tables(field::subgraph::tensors);
  std::multimap<int64_t, std::string_view> named;
  for (const Table& port : signature.tables(names)) {
    named.emplace(port.number<uint32_t>(field::port::tensor), port.text(field::port::name));
  }
  std::vector<Port> ports;
  std::set<std::string_view> taken;
  const auto add = [&](std::string_view name, int64_t index) {
    const bool is_distinct = !name.empty() && taken.insert(name).second;
    ports.push_back({is_distinct ? std::string(name) : fmt::format("{}#{}", name, ports.size()),
                     index, entry(tensors, index, "tensor")});
  };
  for (const int64_t index : subgraph.list<int32_t>(list)) {
    if (const auto first = named.lower_bound(index); named.contains(index)) {
      add(named.extract(first).mapped(), index);
    } else {
      add(entry(tensors, index, "tensor").text(field::tensor::name), index);
    }
  }
  for (const auto& [index, name] : named) add(name, index);
  return ports;
}

/// Users need them to make a quantized input, and to read a quantized output.
void note_quantizations(std::span<const Port> ports, ModelMetadata& metadata) {
  for (const Port& port : ports) {
    const auto [scale, zero_point] = quantization_of(port.tensor);
    if (!scale || scale.size() != 1 || zero_point.size() != 1) continue;
    metadata.properties[port.name + ".scale"] =
        fmt::to_string(reference::evaluate(scale).values<float>()[0]);
    metadata.properties[port.name + ".zero_point"] =
        fmt::to_string(reference::evaluate(zero_point).to_integers()[0]);
  }
}

}  // namespace

bool recognizes(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3";
}

std::string_view signature_unless_first(std::string_view bytes, std::string_view wanted) {
  Table::File file(bytes);
  const Table signature = choose_signature(file.root().tables(field::model::signatures), wanted);
  const bool is_first = signature.number<uint32_t>(field::signature::subgraph) == 0;
  return is_first ? "" : signature.text(field::signature::key);
}

Program import_model(Source& source, const LoadOptions& options) {
  Table::File file(source.bytes());
  const Table model = file.root();
  if (const auto version = model.number<uint32_t>(field::model::version); version != 3) {
    fail(ErrorCode::unsupported, "its schema has version {}, and Tercel reads version 3", version);
  }
  const std::vector<Table> signatures = model.tables(field::model::signatures);
  const Table signature = choose_signature(signatures, options.signature);
  const auto index = signature.number<uint32_t>(field::signature::subgraph);
  const std::vector<Table> subgraphs = model.tables(field::model::subgraphs);
  const Table& subgraph = entry(subgraphs, index, "subgraph");
  const EntryPoint entry_point{
      index, ports_of(subgraph, field::subgraph::inputs, signature, field::signature::inputs),
      ports_of(subgraph, field::subgraph::outputs, signature, field::signature::outputs)};

  Program program = read_subgraphs(model, entry_point, source, options);
  ModelMetadata& metadata = program.metadata;
  metadata.name = subgraph.text(field::subgraph::name);
  metadata.description = model.text(field::model::description);
  if (signature) metadata.properties["signatures"] = keys_of(signatures);
  note_quantizations(entry_point.inputs, metadata);
  note_quantizations(entry_point.outputs, metadata);
  return program;
}

}  // namespace tercel::tflite
