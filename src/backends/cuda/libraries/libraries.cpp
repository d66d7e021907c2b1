#include "backends/cuda/libraries/libraries.h"

#include <cstdlib>

#include "backends/cuda/libraries/cublaslt.h"
#include "backends/cuda/libraries/cudnn.h"
#include "backends/cuda/libraries/lowering.h"
#include "core/fail.h"
#include "graph/labels.h"

namespace tercel::cuda {
namespace {

// Below this, a layer takes about as long as a launch does, and the generated kernel saves those
// for copies and for the tail.
double least_flops() {
  constexpr const char* variable = "TERCEL_CUDA_LIBRARY_FLOPS";
  const char* chosen = std::getenv(variable);
  if (chosen == nullptr || *chosen == '\0') return 1 << 20;
  char* end = nullptr;
  const double flops = std::strtod(chosen, &end);
  require(*end == '\0' && flops >= 0, "{} must be a number or inf, not {:?}", variable, chosen);
  return flops;
}

}  // namespace

template <class Library>
Library* Libraries::start(Lazy<Library>& lazy) {
  std::call_once(lazy.tried, [&] {
    for (const int major : majors_) {
      try {
        lazy.library = std::make_shared<Library>(context_, major);
        return;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::no_device) throw;
      }
    }
  });
  return lazy.library.get();
}

bool Libraries::lower(gpu::PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  if (!is<kind::MatMul, kind::Conv>(x) || x.dtype() != DType::f32) return false;
  if (static_cast<double>(flop_count(x)) < least_flops()) return false;
  if (suits_cublaslt(builder, x)) {
    const CublasLt* library = start(cublaslt_);
    return library != nullptr && lower_matmul(*library, builder, group);
  }
  if (!suits_cudnn(x)) return false;
  Cudnn* library = start(cudnn_);
  return library != nullptr && lower_conv(*library, builder, group);
}

}  // namespace tercel::cuda
