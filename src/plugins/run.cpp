#include "plugins/run.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "program/declarations.h"

namespace tercel::plugins {
namespace {

/// Engines refuse a null pointer even where there are no elements.
void* address_of(const Array& array) {
  static std::max_align_t nothing;
  return array.size() > 0 ? static_cast<void*>(array.data()) : &nothing;
}

bool is_like(const Array& array, DType dtype, const Shape& shape) {
  return array.has_value() && array.dtype() == dtype && array.shape() == shape;
}

bool allows(const ValueInfo& info, DType dtype, const Shape& shape) {
  return (!info.declares_dtype || dtype == info.dtype) && fits(shape, info);
}

bool overlap(const void* a, size_t a_size, const void* b, size_t b_size) {
  const auto first = reinterpret_cast<uintptr_t>(a);
  const auto second = reinterpret_cast<uintptr_t>(b);
  return first < second + b_size && second < first + a_size;
}

Array copy_of_strings(const Shape& shape, const void* data) {
  std::vector<std::string> strings(element_count(shape));
  const std::span elements(static_cast<const TercelPluginBytes*>(data), strings.size());
  std::ranges::transform(elements, strings.begin(), [](const TercelPluginBytes& text) {
    return std::string_view(text.data, text.size);
  });
  return Array::of_strings(shape, std::move(strings));
}

}  // namespace

Run::Run(size_t input_count, std::span<const ValueInfo> expected, std::span<const Array> inputs,
         std::span<Array> outputs, std::span<const Array> spares)
    : input_count_(input_count), expected_(expected), outputs_(outputs), spares_(spares) {
  tensors_.resize(input_count + outputs.size());
  is_given_.resize(outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].has_value()) tensors_[i] = lend(inputs[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Array& own = outputs[i];
    if (!own.has_value()) continue;
    require(own.dtype() != DType::string, "output {:?} holds strings, so its array must be new",
            expected[i].name);
    if (!allows(expected[i], own.dtype(), own.shape())) {
      fail(ErrorCode::bad_input, "output {:?} is {}, but its array is {}{}", expected[i].name,
           type_label(expected[i]), own.dtype(), own.shape());
    }
    tensors_[input_count + i] = lend(own);
  }
}

TercelPluginTensor Run::lend(const Array& array) {
  TercelPluginTensor tensor{type_code(array.dtype()), array.rank(), array.shape().data(),
                            address_of(array), static_cast<size_t>(array.byte_size())};
  if (array.dtype() == DType::string) {
    auto* texts =
        std::pmr::polymorphic_allocator<TercelPluginBytes>(&memory_).allocate(array.size());
    std::ranges::transform(array.values<const Text>(), texts, [](const Text& text) {
      return TercelPluginBytes{text.view().data(), text.view().size()};
    });
    tensor.data = texts;
    tensor.byte_size = array.size() * sizeof(TercelPluginBytes);
  }
  return tensor;
}

void Run::on(const TercelPlugin& plugin, void* session) {
  const auto output = [](const TercelPluginRun* run, size_t index, TercelPluginType type,
                         int32_t rank, const int64_t* extents) {
    Run& self = *static_cast<Run*>(run->host);
    void* data = nullptr;
    self.outcome_.attempt([&] {
      const DType dtype = dtype_of_code(type);
      const Shape shape = shape_from(rank, extents);
      self.admit(index, dtype, shape);
      if (dtype == DType::string) fail(ErrorCode::unsupported, "it must hand its strings over");
      data = address_of(self.room_for(index, dtype, shape));
    });
    return data;
  };
  const auto hand_over = [](const TercelPluginRun* run, size_t index,
                            const TercelPluginTensor* tensor, void (*release)(void*),
                            void* owner) -> TercelPluginStatus {
    Run& self = *static_cast<Run*>(run->host);
    const bool is_taken = self.outcome_.attempt([&] {
      self.take(index, *tensor,
                release != nullptr ? std::shared_ptr<void>(owner, release) : nullptr);
    });
    return is_taken ? TERCEL_PLUGIN_OK : TERCEL_PLUGIN_BAD_INPUT;
  };

  const TercelPluginRun run{sizeof(run), tensors_.data(), wanted(), output, hand_over, this};
  try {
    outcome_.check(plugin.run(session, &run, outcome_.error()));
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!is_given_[i]) fail(ErrorCode::unsupported, "it gave no output {:?}", expected_[i].name);
    }
  } catch (...) {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (wanted()[i].type == TERCEL_PLUGIN_NO_TYPE) outputs_[i] = Array();
    }
    throw;
  }
}

void Run::admit(size_t index, DType dtype, const Shape& shape) {
  if (index >= outputs_.size())
    fail(ErrorCode::unsupported, "it gave output {}, but there are {}", index, outputs_.size());
  const ValueInfo& info = expected_[index];
  if (std::exchange(is_given_[index], 1) != 0)
    fail(ErrorCode::unsupported, "it gave output {:?} twice", info.name);
  const Array& own = outputs_[index];
  require(!own.has_value() || is_like(own, dtype, shape),
          "output {:?} is {}{}, but its array is {}{}", info.name, dtype, shape, own.dtype(),
          own.shape());
  if (!allows(info, dtype, shape)) {
    fail(ErrorCode::invalid_model, "it gave output {:?} as {}{}, but the model declares {}",
         info.name, dtype, shape, type_label(info));
  }
}

const Array& Run::room_for(size_t index, DType dtype, const Shape& shape) {
  Array& output = outputs_[index];
  if (output.has_value()) return output;
  const bool has_spare = index < spares_.size() && is_like(spares_[index], dtype, shape);
  return output = has_spare ? spares_[index] : Array::uninitialized(dtype, shape);
}

void Run::take(size_t index, const TercelPluginTensor& tensor, std::shared_ptr<void> owner) {
  const DType dtype = dtype_of_code(tensor.type);
  const Shape shape = shape_from(tensor.rank, tensor.shape);
  admit(index, dtype, shape);
  const size_t width = dtype == DType::string ? sizeof(TercelPluginBytes) : size_of(dtype);
  const size_t bytes = element_count(shape) * width;
  if (tensor.byte_size != bytes || (bytes > 0 && tensor.data == nullptr)) {
    fail(ErrorCode::unsupported, "it gave {} bytes for output {:?}, but {}{} takes {}",
         tensor.data != nullptr ? tensor.byte_size : 0, expected_[index].name, dtype, shape, bytes);
  }
  Array& output = outputs_[index];
  if (dtype == DType::string) {
    output = copy_of_strings(shape, tensor.data);
  } else if (owner.use_count() > 0 && !output.has_value() && bytes > 0 && !is_in_use(tensor) &&
             reinterpret_cast<uintptr_t>(tensor.data) % width == 0) {
    output = Array::borrow(dtype, shape, tensor.data, std::move(owner));
  } else if (const Array& room = room_for(index, dtype, shape); bytes > 0) {
    std::memmove(room.data(), tensor.data, bytes);
  }
}

/// An engine may give an input back as an output, or one tensor as two, but callers own each.
bool Run::is_in_use(const TercelPluginTensor& tensor) const {
  const auto is_lent = [&](const TercelPluginTensor& other) {
    return overlap(tensor.data, tensor.byte_size, other.data, other.byte_size);
  };
  const auto is_output = [&](const Array& other) {
    return other.has_value() &&
           overlap(tensor.data, tensor.byte_size, other.data(), other.byte_size());
  };
  return std::ranges::any_of(tensors_, is_lent) || std::ranges::any_of(outputs_, is_output);
}

}  // namespace tercel::plugins
