#pragma once

// A stand-in for libcuda, cuBLASLt and cuDNN that computes on the processor. It is as harsh as
// their documentation allows: work runs only when it is waited for, fresh memory holds NaN, and a
// call that breaks a contract aborts the process.

#include <cstdint>
#include <functional>
#include <string_view>

#include "backends/cuda/api/cuda.h"
#include "cuda/mock/controls.h"

extern "C" tercel::mock::Controls tercel_mock_controls;

namespace tercel::mock {

using namespace cuda;

void expect(bool holds, std::string_view contract);
void expect_context();
/// For a call that allocates, frees or waits.
void expect_no_capture();
/// That those bytes are within one allocation.
void expect_on_device(const void* start, int64_t bytes, int64_t alignment = 1);

inline constexpr auto capture_invalidated = static_cast<CUresult>(901);

/// Adds work to the stream, or to the graph that it is capturing. False if that has been spoilt.
bool enqueue(CUstream stream, std::function<void()> work);

/// The elements of a library's operand.
struct Elements {
  enum class Type : uint8_t { f32, f16, bf16 };

  int64_t size() const { return type == Type::f32 ? 4 : 2; }
  /// As tensor cores take it, if it `is_cut` to TF32.
  double get(int64_t index, bool is_cut = false) const;
  void set(int64_t index, double value) const;

  Type type;
  const void* data;
};

/// What each library asks for, and then overwrites.
inline constexpr int64_t workspace_bytes = 1000;
std::function<void()> scribble_on(void* workspace);

}  // namespace tercel::mock
