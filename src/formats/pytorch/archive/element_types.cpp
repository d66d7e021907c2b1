#include "formats/pytorch/archive/element_types.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace tercel::pytorch {
namespace {

struct ElementType {
  int64_t code;
  int64_t exported;
  DType dtype;
  std::string_view global;
};

constexpr auto types = std::to_array<ElementType>({
    {0, 1, DType::u8, "torch.ByteStorage"},
    {1, 2, DType::i8, "torch.CharStorage"},
    {2, 3, DType::i16, "torch.ShortStorage"},
    {3, 4, DType::i32, "torch.IntStorage"},
    {4, 5, DType::i64, "torch.LongStorage"},
    {5, 6, DType::f16, "torch.HalfStorage"},
    {6, 7, DType::f32, "torch.FloatStorage"},
    {7, 8, DType::f64, "torch.DoubleStorage"},
    {9, 10, DType::f32, "torch.ComplexFloatStorage"},
    {10, 11, DType::f64, "torch.ComplexDoubleStorage"},
    {11, 12, DType::boolean, "torch.BoolStorage"},
    {15, 13, DType::bf16, "torch.BFloat16Storage"},
    {23, 30, DType::f8e5m2, "torch.Float8_e5m2Storage"},
    {24, 29, DType::f8e4m3fn, "torch.Float8_e4m3fnStorage"},
    {25, 32, DType::f8e5m2fnuz, "torch.Float8_e5m2fnuzStorage"},
    {26, 31, DType::f8e4m3fnuz, "torch.Float8_e4m3fnuzStorage"},
    {27, 28, DType::u16, "torch.UInt16Storage"},
});

template <class Key>
const ElementType& type_with(Key ElementType::* field, Key key) {
  const auto* found = std::ranges::find(types, key, field);
  if (found == types.end()) fail(ErrorCode::unsupported, "Tercel lacks the element type {}", key);
  return *found;
}

}  // namespace

bool is_complex_code(int64_t code) { return code == 9 || code == 10; }
DType dtype_from_code(int64_t code) { return type_with(&ElementType::code, code).dtype; }
int64_t code_of(DType dtype) { return type_with(&ElementType::dtype, dtype).code; }
int64_t code_of_exported(int64_t number) { return type_with(&ElementType::exported, number).code; }

int64_t code_of_global(std::string_view name) {
  if (name == "torch.QUInt8Storage") return code_of(DType::u8);
  if (name == "torch.QInt8Storage") return code_of(DType::i8);
  const auto* found = std::ranges::find(types, name, &ElementType::global);
  return found != types.end() ? found->code : -1;
}

}  // namespace tercel::pytorch
