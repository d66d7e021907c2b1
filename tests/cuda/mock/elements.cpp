#include <bit>
#include <cmath>
#include <cstring>

#include "cuda/mock/mock.h"

namespace tercel::mock {

double Elements::get(int64_t index, bool is_cut) const {
  if (type == Type::f16) return static_cast<double>(static_cast<const _Float16*>(data)[index]);
  if (type == Type::bf16) {
    return std::bit_cast<float>(uint32_t{static_cast<const uint16_t*>(data)[index]} << 16);
  }
  const uint32_t bits = static_cast<const uint32_t*>(data)[index];
  return std::bit_cast<float>(is_cut ? bits & 0xFFFFE000 : bits);
}

void Elements::set(int64_t index, double value) const {
  void* target = const_cast<void*>(data);
  if (type == Type::f32) {
    static_cast<float*>(target)[index] = static_cast<float>(value);
  } else if (type == Type::f16) {
    static_cast<_Float16*>(target)[index] = static_cast<_Float16>(value);
  } else {
    const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    static_cast<uint16_t*>(target)[index] = std::isnan(value) ? 0x7FC0 : (bits + 0x8000) >> 16;
  }
}

std::function<void()> scribble_on(void* workspace) {
  expect_on_device(workspace, workspace_bytes, 256);
  return [workspace] { std::memset(workspace, 0xFF, workspace_bytes); };
}

}  // namespace tercel::mock
