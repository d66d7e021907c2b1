#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace tercel::tflite {

/// A FlatBuffers table, whose fields are verified as they are read. One that is left out has only
/// defaults. Throws `invalid_model`.
class Table {
 public:
  /// What the tables of one file share. It must outlive them.
  class File {
   public:
    explicit File(std::string_view bytes);

    Table root();

   private:
    friend Table;

    /// Tables may share what they point to, so a small file could otherwise be read without end.
    void spend(size_t bytes);

    std::string_view bytes_;
    size_t budget_;
  };

  Table() = default;

  explicit operator bool() const { return start_ != nullptr; }

  template <class T>
  T number(int field, T fallback = {}) const {
    if (const char* bytes = scalar(field, sizeof(T))) std::memcpy(&fallback, bytes, sizeof(T));
    return fallback;
  }

  bool flag(int field) const { return number<uint8_t>(field) != 0; }

  /// A vector of `T`, as one of `As`.
  template <class T, class As = int64_t>
  std::vector<As> list(int field) const {
    const std::string_view bytes = counted(field, sizeof(T));
    std::vector<T> items(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(items.data()), bytes.size());
    return {items.begin(), items.end()};
  }

  std::string_view text(int field) const { return counted(field, 1); }
  /// A vector of bytes that the caller does not read, or reads only once.
  std::string_view data(int field) const { return vector(field, 1); }

  Table table(int field) const;
  std::vector<Table> tables(int field) const;

 private:
  Table(File& file, const char* start);

  const char* scalar(int field, size_t size) const;
  const char* follow(const char* offset) const;
  std::string_view vector(int field, size_t item_size) const;
  std::string_view counted(int field, size_t item_size) const;

  File* file_ = nullptr;
  const char* start_ = nullptr;
};

[[noreturn]] void fail_on_index(std::string_view kind, int64_t index, size_t count);

/// An entry that another part of the file names by its position.
template <class List>
auto& entry(List& list, int64_t index, std::string_view kind) {
  if (index < 0 || index >= std::ssize(list)) fail_on_index(kind, index, list.size());
  return list[index];
}

}  // namespace tercel::tflite
