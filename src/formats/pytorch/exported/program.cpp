#include "formats/pytorch/exported/program.h"

#include <list>

#include "core/memory_budget.h"
#include "core/text.h"
#include "formats/context.h"
#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/archive/pickle.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/outputs.h"
#include "formats/pytorch/exported/guards.h"
#include "formats/pytorch/exported/signature.h"

namespace tercel::pytorch {
namespace {

Json read_json(Zip& archive, std::string_view entry) {
  constexpr int64_t most_bytes_per_letter = 32;  // "{}," becomes a value and a map
  const std::string_view text = archive.read(entry);
  charge_records(most_bytes_per_letter * std::ssize(text));
  return Json::parse(text);
}

constexpr int known_schema = 8;

/// A model's parameters, buffers and constants, by name.
class Payloads {
 public:
  Payloads(Machine& machine, Zip& archive, const Source& source, const std::string& model)
      : machine_(machine), storages_(machine, source) {
    for (const std::string kind : {"weights", "constants"}) {
      const std::string folder = "data/" + kind + "/";
      if (archive.has(folder + model + ".pt")) {
        // Before PyTorch 2.9, each kind is one pickled dict.
        const Aggregate& dict = known_aggregate(unpickled(archive.read(folder + model + ".pt")));
        for (size_t i = 0; i < dict.keys.size(); ++i)
          values_.emplace(known_text(dict.keys[i]), dict.items[i]);
        continue;
      }
      const Json list = read_json(archive, fmt::format("{}{}_{}_config.json", folder, model, kind));
      for (const auto& [name, payload] : list.at("config").items()) {
        const std::string entry = folder + payload.at("path_name").get<std::string>();
        values_.emplace(name,
                        payload.at("use_pickle") == true
                            ? Unusable{"pickled objects and subclasses of tensors"}
                            : storages_.load(archive, stored(entry, payload.at("tensor_meta"))));
      }
    }
  }

  const Object& at(std::string_view name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) fail(ErrorCode::invalid_model, "it lacks the tensor {:?}", name);
    return found->second;
  }

 private:
  static StoredTensor stored(const std::string& entry, const Json& tensor) {
    const auto integer = [](const Json& size) { return size.at("as_int").get<int64_t>(); };
    StoredTensor result{.entry = entry,
                        .type_code = code_of_exported(tensor.at("dtype").get<int64_t>()),
                        .offset = integer(tensor.at("storage_offset"))};
    for (const Json& size : tensor.at("sizes")) result.shape.push_back(integer(size));
    for (const Json& stride : tensor.at("strides")) result.strides.push_back(integer(stride));
    return result;
  }

  Object unpickled(std::string_view bytes) {
    Zip& inner = inner_archives_.emplace_back(bytes);
    return unpickle(machine_.heap, inner.read("data.pkl"), [&](StoredTensor tensor) {
      tensor.entry = "data/" + tensor.entry;
      return storages_.load(inner, std::move(tensor));
    });
  }

  Machine& machine_;
  Storages storages_;
  std::list<Zip> inner_archives_;
  std::map<std::string, Object, std::less<>> values_;
};

class Importer {
 public:
  Importer(Machine& machine, const Json& document, const Payloads& payloads)
      : machine_(machine),
        document_(document),
        module_(document.at("graph_module")),
        graph_(module_.at("graph")),
        payloads_(payloads),
        sizes_(machine, document.at("range_constraints")) {}

  void run() {
    Objects inputs;
    for (const Json& spec : module_.at("signature").at("input_specs"))
      inputs.push_back(input(spec));
    machine_.place = "inputs";
    if (document_.contains("guards_code")) {
      for (const Json& guard : document_.at("guards_code"))
        add_guard(machine_, text_of(guard), guarded_);
    }
    const Objects results = ExportedGraph(machine_, graph_).run(inputs);

    Objects outputs;
    std::unordered_map<Slot, const Json*> descriptions;
    for (size_t i = 0; i < results.size(); ++i) {
      const auto [kind, spec] = member_of(module_.at("signature").at("output_specs").at(i));
      if (kind == "buffer_mutation" || kind == "parameter_mutation") {
        const Json& name = spec.at(kind == "buffer_mutation" ? "buffer_name" : "parameter_name");
        call(machine_, "copy_", {payloads_.at(text_of(name)), results[i]});
      } else if (kind == "user_output") {
        outputs.push_back(results[i]);
        if (type_of(results[i]) != Type::tensor) continue;
        const Slot slot = slot_of(machine_, results[i]);
        outputs.back() = machine_.tensor(slot);
        descriptions[slot] = &description_of(spec.at("arg"));
      } else if (kind != "user_input_mutation" && kind != "token") {
        fail(ErrorCode::unsupported, "it is a program for training, with a {:?}", kind);
      }
    }
    // PyTorch records wrong types for the results of these.
    const bool declares_rightly = std::ranges::none_of(graph_.at("nodes"), [](const Json& node) {
      const std::string_view target = text_of(node.at("target"));
      return target.find("unique") != std::string_view::npos ||
             target.find("bincount") != std::string_view::npos;
    });
    add_outputs(machine_, nested_outputs(machine_.heap, module_, outputs),
                [&](Slot slot, ValueInfo& info) {
                  if (declares_rightly && descriptions.contains(slot))
                    describe(*descriptions.at(slot), info);
                });
    for (const auto& [name, initial] : held_)
      machine_.listing.add_state(printable(name), initial, slot_of(machine_, payloads_.at(name)));
  }

 private:
  const Json& description_of(const Json& argument) const {
    return graph_.at("tensor_values").at(text_of(argument.at("as_tensor").at("name")));
  }

  Object input(const Json& choice) {
    const auto [kind, spec] = member_of(choice);
    if (kind == "user_input" || kind == "constant_input") {
      // The graph has the value of a constant input built in.
      const Object value = kind == "user_input" ? user_input(spec.at("arg")) : Object();
      // Some tracers name the inputs by their positions.
      guarded_.emplace(fmt::format("flat_args_{}", user_input_count_++), value);
      return value;
    }
    if (kind != "parameter" && kind != "buffer" && kind != "tensor_constant")
      return Unusable{"custom objects"};
    const std::string_view name = text_of(spec.at(std::string(kind) + "_name"));
    const Object& value = payloads_.at(name);
    if (type_of(value) == Type::tensor) {
      const Slot slot = slot_of(machine_, value);
      if (kind == "parameter") machine_.listing.name_weight(slot, printable(name));
      held_.emplace(name, slot);
    }
    return value;
  }

  Object user_input(const Json& argument) {
    const auto [kind, declared] = member_of(argument);
    const Slot slot = machine_.listing.new_slot();
    if (kind == "as_sym_int" && declared.contains("as_name")) {
      const std::string_view key = text_of(declared.at("as_name"));
      const std::string name = printable(machine_.place = key);
      const Symbol number{slot, Type::number};
      machine_.listing.add_input(slot, {name, DType::i64, std::vector<Dimension>()});
      sizes_.add_size(number, fmt::format("{:?}", name), graph_.at("sym_int_values").at(key));
      return guarded_[name] = number;
    }
    if (kind != "as_tensor") return {};
    ValueInfo info{machine_.place = printable(text_of(declared.at("name")))};
    describe(description_of(argument), info);
    Cell* tensor = machine_.tensor(slot);
    guarded_[info.name] = tensor;
    sizes_.add_tensor(tensor, info.name, description_of(argument));
    machine_.listing.add_input(slot, std::move(info));
    return tensor;
  }

  Machine& machine_;
  const Json& document_;
  const Json& module_;
  const Json& graph_;
  const Payloads& payloads_;
  SizeChecks sizes_;
  /// The user's inputs, by the names that guards have for them.
  std::map<std::string, Object> guarded_;
  int64_t user_input_count_ = 0;
  std::map<std::string_view, Slot> held_;
};

}  // namespace

Program import_exported(Zip& archive, const Source& source, const LoadOptions& options) {
  const std::string model = options.signature.empty() ? "model" : options.signature;
  if (!archive.has("models/" + model + ".json")) {
    fail(ErrorCode::unsupported, "it holds no exported program named {:?}{}", model,
         archive.has_folder("data/aotinductor/")
             ? ", but machine code from AOTInductor; save the program with torch.export.save"
             : "");
  }
  Machine machine(options, std::ssize(source.bytes()));
  std::string producer = "pytorch";
  Program program = evaluated(machine, "PyTorch, exported program", [&] {
    try {
      const Json document = read_json(archive, "models/" + model + ".json");
      if (const int schema = document.at("schema_version").at("major"); schema != known_schema) {
        fail(ErrorCode::unsupported, "its schema has the version {}, and Tercel reads {}", schema,
             known_schema);
      }
      producer += " " + printable(text_of(document.at("torch_version")));
      Importer(machine, document, Payloads(machine, archive, source, model)).run();
    } catch (const Json::exception& error) {
      fail(ErrorCode::invalid_model, "{}", printable(error.what()));
    }
  });
  program.metadata = {.producer = producer, .name = model};
  return program;
}

}  // namespace tercel::pytorch
