#include "backends/gpu/kernels/layers/vectors.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/gpu/source/expressions.h"

namespace tercel::gpu {
namespace {

constexpr std::string_view single_numbers = R"(
#define VECTOR(type) type
#define LOAD(p) (*(p))
#define STORE(x, p) (*(p) = (x))
#define TO(type, x) ((type)(x))
#define widen_f16 f32_of_f16
#define widen_bf16 f32_of_bf16
)";

constexpr std::string_view vectors = R"(
#define name_of_i8 char$lanes
#define name_of_u8 uchar$lanes
#define name_of_i16 short$lanes
#define name_of_u16 ushort$lanes
#define name_of_i32 int$lanes
#define name_of_u32 uint$lanes
#define name_of_i64 long$lanes
#define name_of_u64 ulong$lanes
#define name_of_f32 float$lanes
#define name_of_f64 double$lanes
#define VECTOR(type) name_of_##type
#define LOAD(p) vload$lanes(0, p)
#define STORE(x, p) vstore$lanes(x, 0, p)
#define JOINED(a, b) a##b
#define CONVERTER(name) JOINED(convert_, name)
#define TO(type, x) CONVERTER(VECTOR(type))(x)
#define widen_bf16(x) as_float$lanes(TO(u32, x) << 16)
FUNCTION VECTOR(f32) widen_f16(VECTOR(u16) x) { return vload_half$lanes(0, (const half*)&x); }
)";

constexpr std::string_view unrolling = R"(
#define UNROLLED _Pragma("unroll")
#define PARTLY_UNROLLED _Pragma("unroll 8")
)";

constexpr std::string_view no_unrolling = R"(
#define UNROLLED ROLLED
#define PARTLY_UNROLLED ROLLED
)";

// `fma` would be emulated on a device that has no such instruction.
constexpr std::string_view common = R"(
#define LANES $lanes
#define EACH(i, count) UNROLLED for (int i = 0; i < (count); ++i)
#define ROLLED _Pragma("unroll 1")
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define ALIGNED __attribute__((aligned(16)))
typedef VECTOR($sum) Vector;
FUNCTION $sum sum_of_lanes(Vector x) {
  $sum lanes[LANES];
  STORE(x, lanes);
  EACH(halving, 4) EACH(i, LANES >> (halving + 1)) lanes[i] += lanes[i + (LANES >> (halving + 1))];
  return lanes[0];
}
#if IS_CUDA
FUNCTION Vector multiply_add(Vector a, Vector b, Vector c) { return $multiply_add; }
#else
#pragma OPENCL FP_CONTRACT ON
FUNCTION Vector multiply_add(Vector a, Vector b, Vector c) { return a * b + c; }
#pragma OPENCL FP_CONTRACT OFF
#endif
)";

constexpr std::string_view strided_access = R"(
#define DEFINE_LANES(type, Lanes) \
  FUNCTION Lanes gather_##type(GLOBAL const type* p, Index stride, Index count) { \
    if (stride == 0) return *p; \
    if (stride == 1 && count == LANES) return LOAD(p); \
    type some[LANES] = {0}; \
    ROLLED for (Index i = 0; i < count; ++i) some[i] = p[i * stride]; \
    return LOAD(some); \
  } \
  FUNCTION void scatter_##type(Lanes x, GLOBAL type* p, Index stride, Index count) { \
    if (stride == 1 && count == LANES) { STORE(x, p); return; } \
    type some[LANES]; \
    STORE(x, some); \
    ROLLED for (Index i = 0; i < count; ++i) p[i * stride] = some[i]; \
  }
DEFINE_LANES(f32, VECTOR(f32))
DEFINE_LANES(i32, VECTOR(i32))
DEFINE_LANES(i8, VECTOR(i8))
DEFINE_LANES(u8, VECTOR(u8))
)";

}  // namespace

bool uses_vectors(const Traits& traits) { return traits.is_processor || traits.group_items < 64; }

int lanes_for(const Traits& traits, DType dtype, int64_t extent) {
  if (!uses_vectors(traits)) return 1;
  const int64_t lanes = std::clamp(traits.vector_floats, 4, 16) * 4 / size_of(dtype);
  return static_cast<int>(std::bit_floor<uint64_t>(std::min({lanes, extent, int64_t{16}})));
}

DType sum_type(DType dtype) {
  if (is_float(dtype)) return working_type(dtype);
  return size_of(dtype) == 8 ? DType::u64 : DType::u32;
}

void define_vectors(Step& step, DType sum, int lanes) {
  step.define("sum", type_name(sum));
  step.define("lanes", lanes);
  step.define("multiply_add", is_float(sum) ? "fma(a, b, c)" : "a * b + c");
  step.add_helpers(lanes == 1 ? single_numbers : vectors);
  // A processor that stands in for a GPU would take several times as long to compile.
  const bool stands_in =
      step.builder().target().device.traits().is_processor && !step.builder().traits().is_processor;
  step.add_helpers(stands_in ? no_unrolling : unrolling);
  step.add_helpers(common);
  if (lanes > 1) step.add_helpers(strided_access);
}

void define_constants(Step& step,
                      std::initializer_list<std::pair<const char*, int64_t>> constants) {
  for (const auto& [name, value] : constants) {
    step.add_helpers(fmt::format("#define {} {}\n", name, value));
  }
}

std::string widened(DType from, DType to, std::string_view x) {
  if (from == to) return std::string(x);
  if (is_narrow_float(from))
    return fmt::format("widen_{}({})", from == DType::f16 ? "f16" : "bf16", x);
  return fmt::format("TO({}, {})", type_name(to), x);
}

}  // namespace tercel::gpu
