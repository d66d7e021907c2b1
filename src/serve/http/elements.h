#pragma once

#include "tercel/dtype.h"

namespace tercel::serve::http {

/// Calls `function.operator()<T>()`, where `T` is the C++ type of `dtype`, or a float that holds
/// every value of it. Strings and the minute types have none.
template <class Function>
decltype(auto) visit_element_type(DType dtype, const Function& function) {
  switch (dtype) {
    case DType::f64: return function.template operator()<double>();
    case DType::i8: return function.template operator()<int8_t>();
    case DType::i16: return function.template operator()<int16_t>();
    case DType::i32: return function.template operator()<int32_t>();
    case DType::i64: return function.template operator()<int64_t>();
    case DType::u8: return function.template operator()<uint8_t>();
    case DType::u16: return function.template operator()<uint16_t>();
    case DType::u32: return function.template operator()<uint32_t>();
    case DType::u64: return function.template operator()<uint64_t>();
    case DType::boolean: return function.template operator()<bool>();
    default: return function.template operator()<float>();
  }
}

}  // namespace tercel::serve::http
