#include "backends/gpu/source/prelude.h"

namespace tercel::gpu {
namespace {

constexpr std::string_view types = R"(
typedef short i16;
typedef int i32;
typedef long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef float f32;
)";

// A buffer comes as an object and an offset, since OpenCL has no addresses on the host.
constexpr std::string_view opencl = R"(
#pragma OPENCL FP_CONTRACT OFF
typedef char i8;
#define IS_CUDA 0
#define GLOBAL __global
#define LOCAL __local
#define IN_LOCAL __local
#define FUNCTION static inline
#define KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define BUFFER(type, name) GLOBAL type* restrict name##_base, const i64 name##_offset
#define BIND(type, name) GLOBAL type* name = (GLOBAL type*)((GLOBAL u8*)name##_base + name##_offset);
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP ((Index)get_group_id(0))
#define ITEM ((int)get_local_id(0))
#define bits_of_f32 as_uint
#define f32_of_bits as_float
#define high_product mul_hi
FUNCTION f32 f32_of_f16(u16 x) { return vload_half(0, (const half*)&x); }
FUNCTION u16 f16_of_f32(f32 x) { u16 y; vstore_half_rte(x, 0, (half*)&y); return y; }
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define bits_of_f64 as_ulong
#define f64_of_bits as_double
#define HAS_F64
#endif
)";

constexpr std::string_view cuda = R"(
typedef signed char i8;
#define IS_CUDA 1
#define GLOBAL
#define LOCAL __shared__
#define IN_LOCAL
#define FUNCTION static __device__ __forceinline__
#define KERNEL extern "C" __global__ void __launch_bounds__(ITEMS)
#define BUFFER(type, name) type* __restrict__ name
#define BIND(type, name)
#define BARRIER() __syncthreads()
#define GROUP ((Index)blockIdx.x)
#define ITEM ((int)threadIdx.x)
#define bits_of_f32 __float_as_uint
#define f32_of_bits __uint_as_float
#define bits_of_f64(x) ((u64)__double_as_longlong(x))
#define f64_of_bits(x) __longlong_as_double((i64)(x))
#define high_product __umulhi
#define INFINITY f32_of_bits(0x7f800000u)
#define NAN f32_of_bits(0x7fc00000u)
#define HAS_F64
typedef double f64;
FUNCTION f32 f32_of_f16(u16 x) { f32 y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; }
FUNCTION u16 f16_of_f32(f32 x) { u16 y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; }
)";

// A double goes to half precision through a float that is rounded to odd, and so rounds only once.
constexpr std::string_view common = R"(
#define quotient(a, b) ((Index)((Unsigned)(a) / (Unsigned)(b)))
#define rest(a, b) ((Index)((Unsigned)(a) % (Unsigned)(b)))
FUNCTION f32 f32_of_bf16(u16 x) { return f32_of_bits((u32)x << 16); }
FUNCTION u16 bf16_of_f32(f32 x) {
  const u32 bits = bits_of_f32(x);
  return (u16)((isnan(x) ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}
FUNCTION u64 integer_power(u64 base, u64 exponent) {
  u64 power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) power *= (exponent & 1) != 0 ? base : 1;
  return power;
}
#ifdef HAS_F64
FUNCTION u16 f16_of_f64(f64 x) {
  const f32 nearest = (f32)x;
  const u32 towards_zero = bits_of_f32(nearest) - (fabs((f64)nearest) > fabs(x) ? 1u : 0u);
  return f16_of_f32(f32_of_bits(towards_zero | ((f64)nearest != x ? 1u : 0u)));
}
#endif
)";

}  // namespace

std::string prelude(Dialect dialect) {
  return std::string(types).append(dialect == Dialect::cuda ? cuda : opencl).append(common);
}

}  // namespace tercel::gpu
