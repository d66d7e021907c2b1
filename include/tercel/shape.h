#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <string>

namespace tercel {

/// The most axes that a tensor can have.
inline constexpr int max_rank = 12;

[[noreturn]] void throw_too_many_axes(int limit);

/// A list with one entry for each axis of a tensor. It never allocates.
template <class T, int Capacity = max_rank>
class PerAxis {
 public:
  using value_type = T;

  PerAxis() = default;
  PerAxis(std::initializer_list<T> items) : PerAxis(items.begin(), items.end()) {}
  explicit PerAxis(std::span<const T> items) : PerAxis(items.begin(), items.end()) {}
  template <std::input_iterator Iterator>
  PerAxis(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<T>(*first));
  }

  static PerAxis filled(int count, const T& item) {
    PerAxis result;
    while (result.size() < count) result.push_back(item);
    return result;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_.data(); }
  const T* data() const { return items_.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](int64_t axis) { return data()[axis]; }
  const T& operator[](int64_t axis) const { return data()[axis]; }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }

  void push_back(const T& item) {
    if (size_ == Capacity) throw_too_many_axes(Capacity);
    data()[size_++] = item;
  }
  void pop_back() { --size_; }
  void insert(int axis, const T& item) {
    push_back(item);
    std::rotate(begin() + axis, end() - 1, end());
  }
  void erase(int axis) {
    std::rotate(begin() + axis, begin() + axis + 1, end());
    pop_back();
  }

  /// The entries from `first` up to, and without, `last`.
  PerAxis range(int first, int last) const { return {begin() + first, begin() + last}; }

  friend bool operator==(const PerAxis& a, const PerAxis& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<T, Capacity> items_{};
  int size_ = 0;
};

using Shape = PerAxis<int64_t>;
using Axes = PerAxis<int>;

/// The number of elements. Throws on a negative extent, or a count that no memory could hold.
int64_t element_count(const Shape& shape);

/// Such as "[2, 3]".
std::string to_string(const Shape& shape);

}  // namespace tercel
