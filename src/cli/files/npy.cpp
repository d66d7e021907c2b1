#include "cli/files/npy.h"

#include <algorithm>
#include <bit>

#include "cli/files/contents.h"
#include "cli/files/npy_header.h"
#include "cli/files/npy_strings.h"
#include "core/fail.h"
#include "core/file.h"
#include "core/minute.h"
#include "core/shapes.h"
#include "tercel/evaluate.h"
#include "tercel/functions.h"

namespace tercel::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

// All that version 1 can express. Only arrays of records need more.
constexpr int64_t longest_header = 65535;
constexpr int64_t data_alignment = 64;

void swap_bytes(const Array& array) {
  const int64_t width = size_of(array.dtype());
  for (int64_t start = 0; start < array.byte_size(); start += width) {
    std::ranges::reverse(array.bytes().subspan(start, width));
  }
}

Array from_fortran_order(const Array& stored) {
  Strides strides;
  int64_t stride = 1;
  for (const int64_t extent : stored.shape()) {
    strides.push_back(stride);
    stride *= extent;
  }
  const int64_t width = size_of(stored.dtype());
  Array array = Array::uninitialized(stored.dtype(), stored.shape());
  for (int64_t index = 0; index < array.size(); ++index) {
    const int64_t source = offset_of(index, array.shape(), strides);
    std::copy_n(stored.data() + source * width, width, array.data() + index * width);
  }
  return array.dtype() == DType::string ? array.clone() : array;  // which must own its strings
}

Array read_array(int64_t remaining, const ReadBytes& read) {
  const auto take = [&](int64_t count) {
    require(count <= remaining, "it ends inside its header");
    remaining -= count;
    std::string bytes(count, '\0');
    read(std::as_writable_bytes(std::span(bytes)));
    return bytes;
  };
  require(take(npy_signature.size()) == npy_signature, "it is not a .npy file");
  const auto version = static_cast<uint8_t>(take(2).front());
  require(version >= 1 && version <= 3, "it has format version {}, not 1, 2 or 3", version);
  const int64_t header_size = number_in(take(version == 1 ? 2 : 4), ByteOrder::little);
  require(header_size <= longest_header, "its header claims to take {} bytes, past the limit of {}",
          header_size, longest_header);
  const NpyHeader header = parse_npy_header(take(header_size));

  const Shape stored =
      header.string_width ? Shape{element_count(header.shape), *header.string_width} : header.shape;
  const int64_t data_size = element_count(stored) * size_of(header.dtype);
  require(data_size == remaining, "it is {}: {} {} takes {} bytes, but {} follow the header",
          data_size > remaining ? "cut short" : "too long",
          header.string_width ? DType::string : header.dtype, header.shape, data_size, remaining);
  Array array = Array::uninitialized(header.dtype, stored);
  read(array.bytes());
  if (header.byte_order == ByteOrder::big) swap_bytes(array);
  if (header.dtype == DType::boolean) {
    // NumPy takes any other byte for true, and C++ does not.
    for (std::byte& byte : array.bytes()) byte = std::min(byte, std::byte{1});
  }
  if (header.string_width) array = strings_from(array, header.shape);
  return header.fortran_order ? from_fortran_order(array) : array;
}

/// NumPy's own type that holds every value of `dtype`.
DType numpy_type_for(DType dtype) {
  if (is_minute_integer(dtype)) return range_of(dtype).lowest < 0 ? DType::i8 : DType::u8;
  return is_minute(dtype) || dtype == DType::bf16 ? DType::f32 : dtype;
}

}  // namespace

Array read_npy(std::string_view name, int64_t size, const ReadBytes& read) {
  try {
    return read_array(size, read);
  } catch (const Error& error) {
    fail(error.code(), "cannot read {}: {}", name, error.what());
  }
}

Array read_npy(const std::filesystem::path& path) {
  const File file(path);
  int64_t offset = 0;
  return read_npy(path.string(), file.size(), [&](std::span<std::byte> bytes) {
    file.read(offset, bytes);
    offset += std::ssize(bytes);
  });
}

std::string to_npy(Array array) {
  NpyHeader form{.dtype = numpy_type_for(array.dtype()), .shape = array.shape()};
  if (form.dtype == DType::string) {
    array = padded_characters(array);
    form.dtype = array.dtype();
    form.string_width = array.shape().back();
  } else if (form.dtype != array.dtype()) {
    array = evaluate(cast(data(array), form.dtype));
  }
  // The signature is followed by two bytes of version and two of header size.
  constexpr int64_t preamble = npy_signature.size() + 4;
  std::string header = format_npy_header(form);
  header.resize(round_up(preamble + std::ssize(header) + 1, data_alignment) - preamble, ' ');
  header.back() = '\n';

  std::string contents(npy_signature);
  contents += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8U)};
  contents += header;
  contents.append(reinterpret_cast<const char*>(array.data()), array.byte_size());
  return contents;
}

}  // namespace tercel::cli
