#include "serve/tensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "serve/failure.h"
#include "serve/text.h"
#include "tercel/error.h"

namespace tercel::serve {
namespace {

static_assert(std::endian::native == std::endian::little, "raw contents are copied as they are");

// In the order of DType, up to the minute types, and then that of strings.
constexpr auto datatypes = std::to_array<std::string_view>(
    {"FP32", "FP64", "FP16", "BF16", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32",
     "UINT64", "BOOL", "BYTES"});

using Length = uint32_t;

DType dtype_for(std::string_view input, std::string_view datatype) {
  const auto* found = std::ranges::find(datatypes, datatype);
  if (found == datatypes.end()) {
    refuse(Fault::bad_request, "input {} has the datatype {}; expected one of {}", in_quotes(input),
           in_quotes(datatype), listed(datatypes));
  }
  return found == &datatypes.back() ? DType::string : static_cast<DType>(found - datatypes.begin());
}

int64_t count_for(std::string_view input, const Shape& shape) {
  try {
    return element_count(shape);
  } catch (const Error&) {
    refuse(Fault::bad_request,
           "input {} has the shape {}; expected no negative extent, and at most 2^48 elements",
           in_quotes(input), to_string(shape));
  }
}

Array strings_from_raw(const InputHeader& input, std::string_view raw) {
  std::vector<std::string> strings;
  while (!raw.empty() && std::ssize(strings) < input.count) {
    Length length = 0;
    if (raw.size() >= sizeof length) std::memcpy(&length, raw.data(), sizeof length);
    const size_t needed = sizeof length + length;
    if (raw.size() < needed) {
      refuse(Fault::bad_request, "element {} of input {}: expected {} bytes, received {}",
             strings.size(), in_quotes(input.name), needed, raw.size());
    }
    strings.emplace_back(raw.substr(sizeof length, length));
    raw.remove_prefix(needed);
  }
  input.expect_count(strings.size());
  if (!raw.empty()) {
    refuse(Fault::bad_request, "input {}: expected {} elements, received {} bytes after them",
           in_quotes(input.name), input.count, raw.size());
  }
  return Array::of_strings(input.shape, std::move(strings));
}

}  // namespace

std::string_view datatype_of(DType dtype) {
  if (dtype == DType::string) return datatypes.back();
  return is_minute(dtype) ? "" : datatypes[static_cast<size_t>(dtype)];
}

InputHeader::InputHeader(std::string_view name, std::string_view datatype,
                         std::span<const int64_t> extents)
    : name(name), dtype(dtype_for(name, datatype)) {
  if (extents.size() > max_rank) {
    refuse(Fault::bad_request, "input {}: expected at most {} axes, received {}", in_quotes(name),
           max_rank, extents.size());
  }
  shape = Shape(extents);
  count = count_for(name, shape);
}

void InputHeader::expect_count(size_t received) const {
  if (std::cmp_equal(received, count)) return;
  refuse(Fault::bad_request, "input {} of shape {}: expected {} elements, received {}",
         in_quotes(name), to_string(shape), count, received);
}

Array array_from_raw(const InputHeader& input, std::string_view raw) {
  if (input.dtype == DType::string) return strings_from_raw(input, raw);
  const int64_t width = size_of(input.dtype);
  if (std::ssize(raw) != input.count * width) {
    refuse(Fault::bad_request, "input {} of {} {}: expected {} bytes, received {}",
           in_quotes(input.name), datatype_of(input.dtype), to_string(input.shape),
           input.count * width, raw.size());
  }
  if (input.dtype == DType::boolean) {
    const auto* wrong = std::ranges::find_if(raw, [](uint8_t byte) { return byte > 1; });
    if (wrong != raw.end()) {
      refuse(Fault::bad_request, "element {} of input {}: expected the byte 0 or 1, received {}",
             wrong - raw.begin(), in_quotes(input.name), static_cast<uint8_t>(*wrong));
    }
  }
  return Array::copy_of(input.dtype, input.shape, std::as_bytes(std::span(raw)));
}

size_t raw_size(const Array& array) {
  if (array.dtype() != DType::string) return array.byte_size();
  size_t size = 0;
  for (const Text& text : array.values<const Text>()) size += sizeof(Length) + text.view().size();
  return size;
}

void append_raw(std::string& out, const Array& array) {
  if (array.dtype() != DType::string) {
    out.append(reinterpret_cast<const char*>(array.data()), array.byte_size());
    return;
  }
  for (const Text& text : array.values<const Text>()) {
    const auto length = static_cast<Length>(text.view().size());
    if (length != text.view().size())
      refuse(Fault::too_large, "a string of {} bytes is past the protocol's", text.view().size());
    out.append(reinterpret_cast<const char*>(&length), sizeof length).append(text.view());
  }
}

}  // namespace tercel::serve
