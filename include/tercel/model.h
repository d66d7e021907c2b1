#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tercel/session.h"
#include "tercel/tensor.h"

namespace tercel {

/// One axis of a declared shape: a number, a name such as "batch", or neither.
struct Dimension {
  std::optional<int64_t> extent;
  std::string name;
};

enum class ValueKind : uint8_t { tensor, sequence, map, sequence_of_maps };

/// A model's input or output, as the model declares it. The type and shape are those of the tensor,
/// of each tensor in the sequence, or of each value in the map.
struct ValueInfo {
  std::string name;
  DType dtype = DType::f32;
  /// None if the model does not even give the number of axes.
  std::optional<std::vector<Dimension>> shape;
  /// False for an output that is declared by name alone. `dtype` and `kind` then mean nothing.
  bool declares_dtype = true;
  ValueKind kind = ValueKind::tensor;
  /// Whether it is of an optional type, and so may hold nothing.
  bool may_be_absent = false;
  DType key_dtype = DType::i64;  ///< Of a map.

  bool is_plain_tensor() const { return kind == ValueKind::tensor && !may_be_absent; }
};

/// Such as "float32[batch, 3]" or "sequence of int64[?]".
std::string type_label(const ValueInfo& info);

/// Such as "[batch, 3, ?]", or "[...]" if the number of axes is not known.
std::string shape_label(const ValueInfo& info);

/// The name of its type, or "unknown" if it declares none.
std::string_view dtype_label(const ValueInfo& info);

/// What a model file holds.
struct ModelSummary {
  std::string format;                        ///< Such as "ONNX, opset 17".
  std::map<std::string, int64_t> operators;  ///< How often each is used.
  int64_t weight_count = 0;                  ///< In elements.
  int64_t weight_bytes = 0;
};

/// What a model's author wrote about it.
struct ModelMetadata {
  std::string producer;
  std::string name;  ///< Of its graph.
  std::string domain;
  std::string description;
  std::string graph_description;
  int64_t version = 0;
  std::map<std::string, std::string> properties;
};

/// An operator that a format's importer has.
struct OperatorInfo {
  std::string domain;  ///< Empty for the format's own.
  std::string family;
  std::string name;
};

/// The format of a model's files.
enum class Encoding : uint8_t { autodetect, onnx, openvino, tflite, tensorflow, pytorch };

/// As the enumerator is spelled.
std::string_view name_of(Encoding encoding);
/// Throws if there is none of that name.
Encoding encoding_named(std::string_view name);

std::vector<OperatorInfo> operators_of(Encoding encoding);

/// For each device, the backends that are valid for a model, in the order in which to try them. A
/// key is a device ("cuda:1"), its driver ("cuda") or its kind ("cpu", "gpu", "npu"), and the most
/// exact one counts. On a device that has no entry, every backend is valid.
using BackendTable = std::map<std::string, std::vector<std::string>>;

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// A loaded model. Copies share it, and it never changes.
class Model {
 public:
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// A model made by hand, from placeholders and the tensors built on them.
  Model(const NamedTensors& inputs, const NamedTensors& outputs);

  /// The inputs that a run must give.
  const std::vector<ValueInfo>& inputs() const;
  /// Those that it may give, in place of a value that the model holds.
  const std::vector<ValueInfo>& optional_inputs() const;
  const std::vector<ValueInfo>& outputs() const;

  /// That of its files, or `autodetect` for a model made by hand.
  Encoding encoding() const;
  /// As in `LoadOptions`.
  const std::string& name() const;
  const BackendTable& valid_backends() const;

  ModelSummary summary() const;
  const ModelMetadata& metadata() const;

  /// The operators as the file has them, in Graphviz's DOT language.
  std::string to_dot() const;

  Session prepare(const SessionOptions& options = {}) const;

  /// The file's named float tensors that have at least one axis, in its order, but for the running
  /// statistics of batch norms.
  NamedTensors weights() const;
  /// A model with these in place of its weights of the same names, types and shapes.
  Model with_weights(const NamedTensors& weights) const;

  /// The outputs as lazy tensors, which `grad` can follow to the inputs and to the weights. Any
  /// `weights` stand in for the model's own. Loops are unrolled, and what steers the model is
  /// evaluated now.
  NamedTensors operator()(const NamedTensors& inputs, const NamedTensors& weights = {}) const;

  /// For the library's own use.
  const std::shared_ptr<const State>& state() const { return state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// The settings of a node in a model, by name.
using Attributes =
    std::map<std::string, std::variant<int64_t, float, std::string, Tensor, std::vector<int64_t>,
                                       std::vector<float>, std::vector<std::string>>>;

/// Builds a node's outputs. It is called for each new set of shapes, on placeholders, with no
/// tensor for an input that is left out. Other tensors that it uses become constants.
using CustomOperator = std::function<std::vector<Tensor>(std::span<const Tensor> inputs,
                                                         const Attributes& attributes)>;

struct LoadOptions {
  /// By domain and name, such as "vendor.Foo". They come before Tercel's own.
  std::map<std::string, CustomOperator> operators;
  /// A model in any other is refused.
  Encoding encoding = Encoding::autodetect;
  /// Which entry point of a TFLite model or a SavedModel to load. Empty for the default one.
  std::string signature;
  /// What to call the model. By default, its file's name without the ending, or its folder's if
  /// that is "model" or "saved_model". A model from memory is then "model".
  std::string name;
  /// If this lists a plug-in, a model that only that engine supports loads too.
  BackendTable valid_backends;
};

/// Loads a model file, or the one model in a folder.
Model load(const std::filesystem::path& path, const LoadOptions& options = {});

/// Loads a model from memory, and keeps no reference to `bytes`.
Model load(std::span<const std::byte> bytes, const LoadOptions& options = {});

/// One of a model's files, by its path or in memory.
using ModelPart = std::variant<std::filesystem::path, std::span<const std::byte>>;

/// Loads a model that comes in several files, such as OpenVINO's .xml and .bin.
Model load(std::span<const ModelPart> parts, const LoadOptions& options = {});
inline Model load(std::initializer_list<ModelPart> parts, const LoadOptions& options = {}) {
  return load(std::span(parts), options);
}

}  // namespace tercel
