#include "serve/grpc/contents.h"

#include <array>
#include <utility>

#include "core/elements.h"
#include "serve/failure.h"

namespace tercel::serve::rpc {
namespace {

struct List {
  Field field;
  std::string_view name;
};

constexpr List bools{1, "bool_contents"};
constexpr List ints{2, "int_contents"};
constexpr List int64s{3, "int64_contents"};
constexpr List uints{4, "uint_contents"};
constexpr List uint64s{5, "uint64_contents"};
constexpr List floats{6, "fp32_contents"};
constexpr List doubles{7, "fp64_contents"};
constexpr List strings{8, "bytes_contents"};

List list_for(const InputHeader& input) {
  switch (input.dtype) {
    case DType::boolean: return bools;
    case DType::i8:
    case DType::i16:
    case DType::i32: return ints;
    case DType::i64: return int64s;
    case DType::u8:
    case DType::u16:
    case DType::u32: return uints;
    case DType::u64: return uint64s;
    case DType::f32: return floats;
    case DType::f64: return doubles;
    case DType::string: return strings;
    default:
      refuse(Fault::bad_request, "input {} is {}, which can only be sent in raw_input_contents",
             in_quotes(input.name), datatype_of(input.dtype));
  }
}

template <class T>
Array read_floats(const InputHeader& input, Message contents, Field field) {
  const std::vector<T> numbers = contents.numbers<T>(field);
  input.expect_count(numbers.size());
  return Array::of(input.shape, numbers);
}

template <std::integral T>
Array read_integers(const InputHeader& input, Message contents, Field field) {
  const std::vector<int64_t> numbers = contents.numbers<int64_t>(field);
  input.expect_count(numbers.size());
  Array array = Array::uninitialized(input.dtype, input.shape);
  T* element = array.values<T>().data();
  for (const int64_t number : numbers) {
    *element = static_cast<T>(number);
    if (static_cast<int64_t>(*element++) != number) {
      refuse(Fault::bad_request, "input {} has the element {}, which does not fit {}",
             in_quotes(input.name), number, datatype_of(input.dtype));
    }
  }
  return array;
}

Array read_strings(const InputHeader& input, Message contents, Field field) {
  input.expect_count(contents.count(field));
  const std::vector<std::string_view> texts = contents.texts(field);
  return Array::of_strings(input.shape, {texts.begin(), texts.end()});
}

}  // namespace

Array array_from_contents(const InputHeader& input, Message contents) {
  const List list = list_for(input);
  for (const List& other : {bools, ints, int64s, uints, uint64s, floats, doubles, strings}) {
    if (other.field != list.field && contents.has(other.field)) {
      refuse(Fault::bad_request, "input {} is {}, whose elements go in {}, but it has {}",
             in_quotes(input.name), datatype_of(input.dtype), list.name, other.name);
    }
  }
  if (input.dtype == DType::string) return read_strings(input, contents, list.field);
  return visit_dtype(input.dtype, [&]<class T>() {
    if constexpr (std::integral<T>) {
      return read_integers<T>(input, contents, list.field);
    } else {
      using Wide = std::conditional_t<std::same_as<T, double>, double, float>;
      return read_floats<Wide>(input, contents, list.field);
    }
  });
}

}  // namespace tercel::serve::rpc
