#include "serve/signature.h"

#include <algorithm>
#include <numeric>

#include "program/declarations.h"
#include "serve/failure.h"
#include "serve/tensors.h"
#include "serve/text.h"
#include "tercel/analysis.h"
#include "tercel/error.h"

namespace tercel::serve {
namespace {

// Short enough to plan quickly as a length of text, and survives five halvings as an image's side.
constexpr int64_t likely_extent = 32;

std::vector<Dimension> axes_of(const ValueInfo& info) {
  return info.shape.value_or(std::vector<Dimension>(1));
}

TensorInfo describe(const ValueInfo& info, std::string_view role, bool optional) {
  if (!is_utf8(info.name))
    refuse(Fault::unsupported, "the name of {} {} is not UTF-8", role, in_quotes(info.name));
  if (info.kind != ValueKind::tensor || datatype_of(info.dtype).empty()) {
    refuse(Fault::unsupported, "{} {} is {}, which the protocol cannot carry", role,
           in_quotes(info.name), type_label(info));
  }
  TensorInfo tensor{.name = info.name,
                    .dtype = info.dtype,
                    .has_rank = info.shape.has_value(),
                    .shape_label = one_line(shape_label(info)),
                    .optional = optional,
                    .has_dtype = info.declares_dtype};
  for (const Dimension& axis : axes_of(info)) tensor.shape.push_back(axis.extent.value_or(-1));
  return tensor;
}

/// An output as it is served: a classifier's maps are the tensor of their values.
ValueInfo as_served(ValueInfo info) {
  if (info.kind == ValueKind::map || info.kind == ValueKind::sequence_of_maps) {
    info.shape = std::vector<Dimension>(info.kind == ValueKind::map ? 1 : 2);
    info.kind = ValueKind::tensor;
  }
  return info;
}

/// Fills in what the file leaves out: the types, and the shapes if the inputs' are fixed.
void complete(std::vector<ValueInfo>& outputs, const Model& model) {
  const bool is_fixed = have_fixed_shapes(model.inputs()) && model.optional_inputs().empty();
  if (!is_fixed && std::ranges::all_of(outputs, &ValueInfo::declares_dtype)) return;
  std::optional<std::vector<TensorType>> types;
  try {
    types = output_types(model, likely_shapes(model, 1));
  } catch (const Error&) {
    if (is_fixed) throw;
  }
  for (size_t i = 0; types && i < outputs.size(); ++i) {
    if (!std::exchange(outputs[i].declares_dtype, true)) outputs[i].dtype = (*types)[i].dtype;
    if (!is_fixed) continue;
    outputs[i].shape.emplace();
    for (const int64_t extent : (*types)[i].shape) outputs[i].shape->push_back({extent});
  }
}

std::string names_of(std::span<const TensorInfo> tensors) {
  std::vector<std::string_view> names;
  for (const TensorInfo& tensor : tensors) names.emplace_back(tensor.name);
  return listed(names);
}

size_t position_in(std::span<const TensorInfo> tensors, const std::string& name,
                   std::string_view role) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found == tensors.end()) {
    refuse(Fault::bad_request, "there is no {} {}; the model has {}", role, in_quotes(name),
           names_of(tensors));
  }
  return found - tensors.begin();
}

void check_input(const TensorInfo& info, const Array& given) {
  if (given.dtype() != info.dtype) {
    refuse(Fault::bad_request, "input {}: expected the datatype {}, received {}",
           in_quotes(info.name), datatype_of(info.dtype), datatype_of(given.dtype()));
  }
  const auto fits = [](int64_t wanted, int64_t extent) { return wanted < 0 || wanted == extent; };
  if (info.has_rank && !std::ranges::equal(info.shape, given.shape(), fits)) {
    refuse(Fault::bad_request, "input {}: expected the shape {}, received {}", in_quotes(info.name),
           info.shape_label, to_string(given.shape()));
  }
}

}  // namespace

std::string_view TensorInfo::datatype() const { return has_dtype ? datatype_of(dtype) : "UNKNOWN"; }

std::vector<Array> Signature::arrange(NamedArrays given) const {
  std::vector<Array> arrays(inputs.size());
  for (auto& [name, array] : given) {
    const size_t position = position_in(inputs, name, "input");
    if (arrays[position].has_value())
      refuse(Fault::bad_request, "input {} is given twice", in_quotes(name));
    check_input(inputs[position], array);
    arrays[position] = std::move(array);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].optional || arrays[i].has_value()) continue;
    refuse(Fault::bad_request, "input {} is missing; the model has {}", in_quotes(inputs[i].name),
           names_of(inputs));
  }
  return arrays;
}

std::vector<size_t> Signature::output_positions(std::span<const std::string> names) const {
  std::vector<size_t> positions(names.empty() ? outputs.size() : 0);
  std::iota(positions.begin(), positions.end(), 0);
  for (const std::string& name : names) {
    const size_t position = position_in(outputs, name, "output");
    if (std::ranges::count(positions, position) > 0)
      refuse(Fault::bad_request, "output {} is asked for twice", in_quotes(name));
    positions.push_back(position);
  }
  return positions;
}

Signature signature_of(const Model& model) {
  Signature signature;
  for (const ValueInfo& info : model.inputs())
    signature.inputs.push_back(describe(info, "input", info.may_be_absent));
  for (const ValueInfo& info : model.optional_inputs())
    signature.inputs.push_back(describe(info, "input", true));

  std::vector<ValueInfo> outputs = model.outputs();
  std::ranges::transform(outputs, outputs.begin(), as_served);
  complete(outputs, model);
  for (const ValueInfo& info : outputs)
    signature.outputs.push_back(describe(info, "output", false));
  return signature;
}

std::vector<Shape> likely_shapes(const Model& model, int64_t rows) {
  std::vector<Shape> shapes;
  for (const ValueInfo& info : model.inputs()) {
    Shape& shape = shapes.emplace_back();
    for (const Dimension& axis : axes_of(info))
      shape.push_back(axis.extent.value_or(shape.empty() ? rows : likely_extent));
  }
  return shapes;
}

}  // namespace tercel::serve
