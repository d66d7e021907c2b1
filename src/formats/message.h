#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tercel {

/// A field's number in its schema.
using Field = uint32_t;

/// A protocol buffer message, read in place. Each question skims its fields, and touches none of
/// their contents but the answer's. Throws `invalid_model` on bytes that are no message.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }

  int64_t count(Field field) const;
  bool has(Field field) const { return count(field) > 0; }

  /// A field that is absent is zero or empty.
  int64_t integer(Field field) const;
  float real(Field field) const;
  std::string_view text(Field field) const;
  Message message(Field field) const;

  std::vector<std::string_view> texts(Field field) const;
  std::vector<Message> messages(Field field) const;

  /// Packed or not. `T` is int64_t for every kind of varint, or float or double.
  template <class T>
  std::vector<T> numbers(Field field) const;

  /// The bytes of a repeated field, if it is packed in one piece.
  std::optional<std::string_view> packed(Field field) const;

  /// Whether the field begins before the bytes end or stop making sense. Never throws.
  bool reaches(Field field) const;
  /// Whether the bytes end in the middle of a field. Never throws.
  bool is_cut_short() const;

 private:
  std::string_view bytes_;
};

}  // namespace tercel
