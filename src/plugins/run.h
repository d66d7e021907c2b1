#pragma once

#include <array>
#include <memory_resource>
#include <span>
#include <vector>

#include "plugins/calls.h"

namespace tercel::plugins {

/// One run on a plug-in: lends it the inputs, finds room for its outputs, and checks them. It
/// allocates nothing itself for up to some 100 tensors of numbers.
class Run {
 public:
  /// The last three are those of `Prepared::run`.
  Run(size_t input_count, std::span<const ValueInfo> expected, std::span<const Array> inputs,
      std::span<Array> outputs, std::span<const Array> spares);

  /// On failure, the outputs that held no value hold none again.
  void on(const TercelPlugin& plugin, void* session);

 private:
  TercelPluginTensor lend(const Array& array);
  const TercelPluginTensor* wanted() const { return tensors_.data() + input_count_; }

  /// Checks an output, and counts it as given.
  void admit(size_t index, DType dtype, const Shape& shape);
  const Array& room_for(size_t index, DType dtype, const Shape& shape);
  void take(size_t index, const TercelPluginTensor& tensor, std::shared_ptr<void> owner);
  bool is_in_use(const TercelPluginTensor& tensor) const;

  size_t input_count_;
  std::span<const ValueInfo> expected_;
  std::span<Array> outputs_;
  std::span<const Array> spares_;
  Outcome outcome_;

  std::array<std::byte, 4096> buffer_;
  std::pmr::monotonic_buffer_resource memory_{buffer_.data(), buffer_.size()};
  /// The inputs, and then the caller's outputs.
  std::pmr::vector<TercelPluginTensor> tensors_{&memory_};
  std::pmr::vector<uint8_t> is_given_{&memory_};
};

}  // namespace tercel::plugins
