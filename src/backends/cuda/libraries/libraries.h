#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backends/cuda/context.h"

namespace tercel::cuda {

class CublasLt;
class Cudnn;

/// Hands the layers that are worth it to cuBLASLt and cuDNN. Each is loaded when a layer first
/// wants it, and may be missing. Thread-safe.
class Libraries {
 public:
  Libraries(const Context& context, std::vector<int> majors)
      : context_(context), majors_(std::move(majors)) {}

  /// As `gpu::Driver::lower`.
  bool lower(gpu::PlanBuilder& builder, const Group& group);

 private:
  template <class Library>
  struct Lazy {
    std::once_flag tried;
    std::shared_ptr<Library> library;
  };

  template <class Library>
  Library* start(Lazy<Library>& lazy);

  Context context_;
  std::vector<int> majors_;
  Lazy<CublasLt> cublaslt_;
  Lazy<Cudnn> cudnn_;
};

}  // namespace tercel::cuda
