#include "formats/message.h"

#include <protozero/pbf_reader.hpp>

#include "core/fail.h"
#include "core/memory_budget.h"

namespace tercel {
namespace {

using Reader = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

// About what an importer makes of a name, and of a node, an attribute or a declaration.
constexpr int64_t bytes_per_text = 64;
constexpr int64_t bytes_per_message = 512;

/// Calls `read` at each occurrence of `field`. It must consume the value.
template <class Read>
void for_each(std::string_view bytes, Field field, const Read& read) {
  try {
    for (Reader reader(bytes.data(), bytes.size()); reader.next(field);) read(reader);
  } catch (const protozero::exception& error) {
    fail(ErrorCode::invalid_model, "its bytes are damaged ({})", error.what());
  }
}

Reader& expecting(Wire wire, Reader& reader) {
  if (!reader.has_wire_type(wire)) {
    fail(ErrorCode::invalid_model, "its bytes are damaged (field {} has wire type {}, not {})",
         reader.tag(), static_cast<int>(reader.wire_type()), static_cast<int>(wire));
  }
  return reader;
}

std::string_view read_text(Reader& reader) {
  const protozero::data_view view = expecting(Wire::length_delimited, reader).get_view();
  return {view.data(), view.size()};
}

void read_number(Reader& reader, int64_t& x) { x = expecting(Wire::varint, reader).get_int64(); }
void read_number(Reader& reader, float& x) { x = expecting(Wire::fixed32, reader).get_float(); }
void read_number(Reader& reader, double& x) { x = expecting(Wire::fixed64, reader).get_double(); }

template <class T>
auto read_packed(Reader& reader) {
  if constexpr (std::same_as<T, float>) {
    return reader.get_packed_float();
  } else if constexpr (std::same_as<T, double>) {
    return reader.get_packed_double();
  } else {
    return reader.get_packed_int64();
  }
}

}  // namespace

int64_t Message::count(Field field) const {
  int64_t count = 0;
  for_each(bytes_, field, [&](Reader& reader) {
    reader.skip();
    ++count;
  });
  return count;
}

int64_t Message::integer(Field field) const {
  int64_t last = 0;
  for_each(bytes_, field, [&](Reader& reader) { read_number(reader, last); });
  return last;
}

float Message::real(Field field) const {
  float last = 0;
  for_each(bytes_, field, [&](Reader& reader) { read_number(reader, last); });
  return last;
}

std::string_view Message::text(Field field) const {
  std::string_view last;
  for_each(bytes_, field, [&](Reader& reader) { last = read_text(reader); });
  return last;
}

Message Message::message(Field field) const {
  std::optional<Message> found;
  for_each(bytes_, field, [&](Reader& reader) {
    // Protobuf would merge the two, but only joining files gives that.
    if (found)
      fail(ErrorCode::invalid_model, "its bytes are damaged (field {} is repeated)", field);
    found.emplace(read_text(reader));
  });
  return found.value_or(Message());
}

std::vector<std::string_view> Message::texts(Field field) const {
  std::vector<std::string_view> all;
  for_each(bytes_, field, [&](Reader& reader) {
    charge_records(bytes_per_text);
    all.push_back(read_text(reader));
  });
  return all;
}

std::vector<Message> Message::messages(Field field) const {
  std::vector<Message> all;
  for_each(bytes_, field, [&](Reader& reader) {
    charge_records(bytes_per_message);
    all.emplace_back(read_text(reader));
  });
  return all;
}

template <class T>
std::vector<T> Message::numbers(Field field) const {
  std::vector<T> all;
  for_each(bytes_, field, [&](Reader& reader) {
    if (reader.has_wire_type(Wire::length_delimited)) {
      for (const T number : read_packed<T>(reader)) all.push_back(number);
    } else {
      read_number(reader, all.emplace_back());
    }
  });
  return all;
}

template std::vector<int64_t> Message::numbers(Field) const;
template std::vector<float> Message::numbers(Field) const;
template std::vector<double> Message::numbers(Field) const;

std::optional<std::string_view> Message::packed(Field field) const {
  if (count(field) != 1) return std::nullopt;
  Reader reader(bytes_.data(), bytes_.size());
  if (!reader.next(field, Wire::length_delimited)) return std::nullopt;
  return read_text(reader);
}

bool Message::reaches(Field field) const {
  try {
    return Reader(bytes_.data(), bytes_.size()).next(field);
  } catch (const protozero::exception&) {
    return false;
  }
}

bool Message::is_cut_short() const {
  try {
    for (Reader reader(bytes_.data(), bytes_.size()); reader.next();) reader.skip();
  } catch (const protozero::exception& error) {
    return dynamic_cast<const protozero::end_of_buffer_exception*>(&error) != nullptr;
  }
  return false;
}

}  // namespace tercel
