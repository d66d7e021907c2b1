#include "wasi_nn/tensors.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/elements.h"

namespace tercel::wasi_nn {
namespace {

struct TensorRecord {
  Slice dimensions;
  uint8_t type;  // and three bytes of padding, which may hold anything
  Slice data;
};
static_assert(sizeof(TensorRecord) == 20);

constexpr std::array tensor_types{DType::f16, DType::f32, DType::f64,
                                  DType::u8,  DType::i32, DType::i64};
// As the Rust crate had them up to 0.5. Where the two lists differ, so do the sizes.
constexpr std::array old_tensor_types{DType::f16, DType::f32, DType::u8, DType::i32};

/// How an input whose type wasi-nn cannot name is given.
struct StandIn {
  DType wanted;
  DType given;
  void (*convert)(const std::byte* given, const Array& result);
};

template <class Wanted, class Given>
constexpr StandIn stand_in() {
  const auto convert_all = [](const std::byte* given, const Array& result) {
    for (Wanted& element : result.values<Wanted>()) {
      Given value;
      std::memcpy(&value, std::exchange(given, given + sizeof(value)), sizeof(value));
      element = convert<Wanted>(value);
      if constexpr (std::integral<Given>) {
        require(std::cmp_equal(+element, value), "{} is not a value of {}", value, result.dtype());
      }
    }
  };
  return {dtype_of<Wanted>(), dtype_of<Given>(), convert_all};
}

constexpr std::array stand_ins{
    stand_in<bool, uint8_t>(),     stand_in<int8_t, int32_t>(),   stand_in<int16_t, int32_t>(),
    stand_in<uint16_t, int32_t>(), stand_in<uint32_t, int64_t>(), stand_in<uint64_t, int64_t>(),
    stand_in<BFloat16, float>(),
};

const StandIn* stand_in_for(DType wanted) {
  const auto* found = std::ranges::find(stand_ins, wanted, &StandIn::wanted);
  return found != stand_ins.end() ? found : nullptr;
}

Shape shape_of(const TensorRecord& tensor, const GuestMemory& memory) {
  const uint32_t rank = tensor.dimensions.count;
  require(rank <= max_rank, "the tensor has {} axes, and {} is the most", rank, max_rank);
  std::array<uint32_t, max_rank> room;
  const std::span extents(room.data(), rank);
  memory.read(tensor.dimensions.pointer, extents, "the list of dimensions");

  const Shape shape(extents.begin(), extents.end());
  uint64_t product = 1;
  for (const uint32_t extent : extents) {
    product *= std::max(extent, 1U);
    require(product <= std::numeric_limits<uint32_t>::max(), "no guest can hold the shape {}",
            shape);
  }
  return shape;
}

/// `expected` settles which list the number is from where the size cannot: for an empty tensor.
DType type_of(const TensorRecord& tensor, const Shape& shape, DType expected) {
  require(tensor.type < tensor_types.size(), "there is no tensor type {}", tensor.type);
  const int64_t count = element_count(shape);
  DType dtype = tensor_types[tensor.type];
  if (tensor.type < old_tensor_types.size()) {
    const DType old = old_tensor_types[tensor.type];
    if (count == 0 ? old == expected : count * size_of(old) == tensor.data.count) dtype = old;
  }
  require(count * size_of(dtype) == tensor.data.count, "{} {} takes {} bytes, but {} were given",
          dtype, shape, count * size_of(dtype), tensor.data.count);
  return dtype;
}

const ValueInfo& input_at(const Model& model, size_t index) {
  const std::vector<ValueInfo>& required = model.inputs();
  if (index < required.size()) return required[index];
  const size_t count = required.size() + model.optional_inputs().size();
  require(index < count, "there is no input {}, since the model has {}", index, count);
  return model.optional_inputs()[index - required.size()];
}

}  // namespace

void expect_plain_signature(const Model& model) {
  for (const ValueInfo& input : model.inputs()) {
    const bool has_type =
        std::ranges::count(tensor_types, input.dtype) != 0 || stand_in_for(input.dtype) != nullptr;
    if (input.kind != ValueKind::tensor || !has_type) {
      fail(ErrorCode::unsupported, "input {:?} is {}, which wasi-nn cannot give", input.name,
           type_label(input));
    }
  }
  for (const ValueInfo& output : model.outputs()) {
    if (output.declares_dtype && output.kind != ValueKind::tensor) {
      fail(ErrorCode::unsupported, "output {:?} is {}, and wasi-nn has only tensors", output.name,
           type_label(output));
    }
  }
}

void copy_input(Binding& context, uint32_t index, const GuestMemory& memory, uint32_t pointer) {
  const ValueInfo& input = input_at(context.session().model(), index);
  const StandIn* stand_in = stand_in_for(input.dtype);

  TensorRecord tensor;
  memory.read(pointer, std::span(&tensor, 1), "the tensor");
  const std::span data = memory.bytes(tensor.data.pointer, tensor.data.count, "the tensor's data");
  Shape shape = shape_of(tensor, memory);
  const DType dtype = type_of(tensor, shape, stand_in ? stand_in->given : input.dtype);
  if (input.shape && input.shape->empty() && shape == Shape{1}) shape = {};

  if (stand_in == nullptr) {
    context.set_input(index, dtype, shape, data);
    return;
  }
  require(dtype == stand_in->given,
          "input {:?} takes {}, which wasi-nn cannot name; give its values as {}, not {}",
          input.name, input.dtype, stand_in->given, dtype);
  Array converted = Array::uninitialized(input.dtype, shape);
  stand_in->convert(data.data(), converted);
  context.bind_input(index, std::move(converted));
}

}  // namespace tercel::wasi_nn
