#include "openvino/api.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "support/failure.h"

namespace tercel::plugin::ov {
namespace {

struct TypeRow {
  TercelPluginType type;
  ElementType element_type;
};

constexpr std::array<TypeRow, 15> types{{
    {TERCEL_PLUGIN_F32, ElementType{4}},
    {TERCEL_PLUGIN_I64, ElementType{10}},
    {TERCEL_PLUGIN_BOOL, ElementType{1}},
    {TERCEL_PLUGIN_BF16, ElementType{2}},
    {TERCEL_PLUGIN_F16, ElementType{3}},
    {TERCEL_PLUGIN_F64, ElementType{5}},
    {TERCEL_PLUGIN_I8, ElementType{7}},
    {TERCEL_PLUGIN_I16, ElementType{8}},
    {TERCEL_PLUGIN_I32, ElementType{9}},
    {TERCEL_PLUGIN_U8, ElementType{16}},
    {TERCEL_PLUGIN_U16, ElementType{17}},
    {TERCEL_PLUGIN_U32, ElementType{18}},
    {TERCEL_PLUGIN_U64, ElementType{19}},
    {TERCEL_PLUGIN_F8E4M3FN, ElementType{21}},
    {TERCEL_PLUGIN_F8E5M2, ElementType{22}},
}};

}  // namespace

void load(void* library) {
  for (Symbol* symbol = Symbol::first; symbol != nullptr; symbol = symbol->next) {
    symbol->address = dlsym(library, symbol->name);
    if (symbol->address == nullptr) fail(TERCEL_PLUGIN_NO_DEVICE, "{}", dlerror());
  }
  // The numbers of the types have changed between versions, and might again.
  for (const auto& [type, size] :
       {std::pair(TERCEL_PLUGIN_F32, 4), {TERCEL_PLUGIN_U8, 1}, {TERCEL_PLUGIN_U64, 8}}) {
    Owned<Tensor> scalar;
    size_t bytes = 0;
    tensor_create(element_type(type), Shape{}, scalar.out());
    tensor_get_byte_size(scalar, &bytes);
    if (std::cmp_not_equal(bytes, size))
      fail(TERCEL_PLUGIN_NO_DEVICE, "this version numbers its types otherwise than 2026 does");
  }
}

void raise() {
  // Each of its layers adds a line that says only where in the source it is.
  std::istringstream lines(take_text(get_last_err_msg.unchecked()));
  std::string message;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with("Exception from "))
      message.append(message.empty() ? "" : " ").append(line);
  }
  throw std::runtime_error(message);
}

std::string take_text(const char* text) {
  std::string copy = text != nullptr ? text : "";
  free_text.unchecked(text);
  return copy;
}

TercelPluginType type_of(ElementType type) {
  const auto* row = std::ranges::find(types, type, &TypeRow::element_type);
  return row != types.end() ? row->type : TERCEL_PLUGIN_NO_TYPE;
}

ElementType element_type(TercelPluginType type) {
  const auto* row = std::ranges::find(types, type, &TypeRow::type);
  return row != types.end() ? row->element_type : ElementType{};
}

}  // namespace tercel::plugin::ov
