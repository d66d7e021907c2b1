#include "plugins/calls.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/fail.h"
#include "core/text.h"

namespace tercel::plugins {
namespace {

struct TypeRow {
  DType dtype;
  TercelPluginType code;
};

// Engines pack the types of less than a byte, and Tercel does not, so those are left out.
constexpr std::array<TypeRow, 18> types{{
    {DType::f32, TERCEL_PLUGIN_F32},
    {DType::i64, TERCEL_PLUGIN_I64},
    {DType::f64, TERCEL_PLUGIN_F64},
    {DType::f16, TERCEL_PLUGIN_F16},
    {DType::bf16, TERCEL_PLUGIN_BF16},
    {DType::i8, TERCEL_PLUGIN_I8},
    {DType::i16, TERCEL_PLUGIN_I16},
    {DType::i32, TERCEL_PLUGIN_I32},
    {DType::u8, TERCEL_PLUGIN_U8},
    {DType::u16, TERCEL_PLUGIN_U16},
    {DType::u32, TERCEL_PLUGIN_U32},
    {DType::u64, TERCEL_PLUGIN_U64},
    {DType::boolean, TERCEL_PLUGIN_BOOL},
    {DType::string, TERCEL_PLUGIN_STRING},
    {DType::f8e4m3fn, TERCEL_PLUGIN_F8E4M3FN},
    {DType::f8e4m3fnuz, TERCEL_PLUGIN_F8E4M3FNUZ},
    {DType::f8e5m2, TERCEL_PLUGIN_F8E5M2},
    {DType::f8e5m2fnuz, TERCEL_PLUGIN_F8E5M2FNUZ},
}};

ErrorCode error_code(TercelPluginStatus status) {
  switch (status) {
    case TERCEL_PLUGIN_INVALID_MODEL: return ErrorCode::invalid_model;
    case TERCEL_PLUGIN_BAD_INPUT: return ErrorCode::bad_input;
    case TERCEL_PLUGIN_NO_DEVICE: return ErrorCode::no_device;
    case TERCEL_PLUGIN_OUT_OF_MEMORY: return ErrorCode::out_of_memory;
    default: return ErrorCode::unsupported;
  }
}

ValueInfo info_from(const TercelPluginPort& port) {
  if (port.name == nullptr) fail(ErrorCode::unsupported, "an input or output has no name");
  ValueInfo info{.name = printable(port.name), .declares_dtype = port.type != 0};
  if (info.declares_dtype) info.dtype = dtype_of_code(port.type);
  if (port.rank == -1) return info;
  std::vector<Dimension>& axes = info.shape.emplace();
  for (const int64_t extent : shape_from(port.rank, port.shape)) {
    const char* name = port.axis_names != nullptr ? port.axis_names[axes.size()] : nullptr;
    axes.push_back({extent < 0 ? std::nullopt : std::optional(extent),
                    printable(name != nullptr ? name : "")});
  }
  return info;
}

}  // namespace

TercelPluginType type_code(DType dtype) {
  const auto* row = std::ranges::find(types, dtype, &TypeRow::dtype);
  return row != types.end() ? row->code : TERCEL_PLUGIN_NO_TYPE;
}

DType dtype_of_code(TercelPluginType code) {
  const auto* row = std::ranges::find(types, code, &TypeRow::code);
  if (row == types.end())
    fail(ErrorCode::unsupported, "a plug-in cannot pass elements of type number {}", code);
  return row->dtype;
}

Shape shape_from(int32_t rank, const int64_t* extents) {
  if (rank < 0 || (rank > 0 && extents == nullptr))
    fail(ErrorCode::unsupported, "it gave a tensor of rank {} without a shape", rank);
  return {extents, extents + rank};
}

Ports::Ports(std::span<const ValueInfo> infos) {
  for (const ValueInfo& info : infos) {
    const TercelPluginType type = info.declares_dtype ? type_code(info.dtype) : 0;
    if (info.declares_dtype && (type == TERCEL_PLUGIN_NO_TYPE || !info.is_plain_tensor())) {
      fail(ErrorCode::unsupported, "{:?} is {}, which cannot be passed to a plug-in", info.name,
           type_label(info));
    }
    std::vector<int64_t>& shape = shapes_.emplace_back();
    std::vector<const char*>& names = axis_names_.emplace_back();
    for (size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
      shape.push_back((*info.shape)[axis].extent.value_or(-1));
      names.push_back((*info.shape)[axis].name.c_str());
    }
    const int32_t rank = info.shape ? static_cast<int32_t>(shape.size()) : -1;
    ports_.push_back({info.name.c_str(), type, rank, shape.data(), names.data()});
  }
}

std::vector<ValueInfo> infos_from(const TercelPluginPort* ports, size_t count) {
  std::vector<ValueInfo> infos;
  std::set<std::string> names;
  for (const TercelPluginPort& port : std::span(ports, ports != nullptr ? count : 0)) {
    const ValueInfo& info = infos.emplace_back(info_from(port));
    if (!names.insert(info.name).second)
      fail(ErrorCode::unsupported, "it has the name {:?} twice", info.name);
  }
  return infos;
}

void Outcome::raise(TercelPluginStatus status) {
  if (thrown_) std::rethrow_exception(thrown_);
  const std::string_view message(error_.message, std::ranges::find(error_.message, '\0'));
  throw Error(error_code(status), message.empty() ? "it gave no reason" : printable(message));
}

void blame(const TercelPlugin& plugin, std::string_view what_it_cannot_do) {
  try {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "{} cannot {}: {}", plugin.name, what_it_cannot_do, error.what());
  }
}

}  // namespace tercel::plugins
