#pragma once

#include <concepts>
#include <ranges>
#include <span>
#include <vector>

#include "backends/cuda/api/cudnn.h"

namespace tercel::cuda {

/// cuDNN's descriptors, which may point to earlier ones and so go in reverse order.
class Descriptors {
 public:
  explicit Descriptors(const CudnnApi& api) : api_(api) {}
  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;

  ~Descriptors() {
    for (cudnnBackendDescriptor_t made : std::views::reverse(made_)) {
      api_.destroy_descriptor.attempt(made);
    }
  }

  /// One or more values, of the type that cuDNN has for theirs.
  struct Attribute {
    template <class T>
    Attribute(CudnnApi::Name attribute, const T& value) : name(attribute) {
      if constexpr (std::ranges::range<T>) {
        type = type_of(*std::ranges::data(value));
        count = std::ranges::ssize(value);
        values = static_cast<const void*>(std::ranges::data(value));
      } else {
        type = type_of(value);
        values = static_cast<const void*>(&value);
      }
    }

    CudnnApi::Name name;
    CudnnApi::Type type;
    int64_t count = 1;
    const void* values;
  };

  /// One for cuDNN to fill.
  cudnnBackendDescriptor_t blank(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t descriptor = nullptr;
    api_.create_descriptor(type, &descriptor);
    return made_.emplace_back(descriptor);
  }

  /// A finalized one. Throws if cuDNN refuses it.
  cudnnBackendDescriptor_t make(cudnnBackendDescriptorType_t type,
                                std::vector<Attribute> attributes,
                                const std::vector<Attribute>& more = {}) {
    cudnnBackendDescriptor_t descriptor = blank(type);
    attributes.insert(attributes.end(), more.begin(), more.end());
    for (const Attribute& attribute : attributes) {
      api_.set(descriptor, attribute.name, attribute.type, attribute.count, attribute.values);
    }
    api_.finalize(descriptor);
    return descriptor;
  }

  /// Fills `values` with as many as it has room for, and gives how many there are.
  template <class T>
  int64_t get(cudnnBackendDescriptor_t descriptor, CudnnApi::Name name, std::span<T> values) const {
    int64_t count = 0;
    api_.get(descriptor, name, type_of(T()), std::ssize(values), &count,
             static_cast<void*>(values.data()));
    return count;
  }

 private:
  /// Exactly that, since a narrower integer would be read as eight bytes.
  static CudnnApi::Type type_of(std::same_as<int64_t> auto) { return CUDNN_TYPE_INT64; }
  static CudnnApi::Type type_of(std::same_as<float> auto) { return CUDNN_TYPE_FLOAT; }
  static CudnnApi::Type type_of(void*) { return CUDNN_TYPE_VOID_PTR; }
  static CudnnApi::Type type_of(cudnnHandle_t) { return CUDNN_TYPE_HANDLE; }
  static CudnnApi::Type type_of(cudnnBackendDescriptor_t) { return CUDNN_TYPE_BACKEND_DESCRIPTOR; }
  static CudnnApi::Type type_of(cudnnDataType_t) { return CUDNN_TYPE_DATA_TYPE; }
  static CudnnApi::Type type_of(cudnnConvolutionMode_t) { return CUDNN_TYPE_CONVOLUTION_MODE; }
  static CudnnApi::Type type_of(cudnnBackendHeurMode_t) { return CUDNN_TYPE_HEUR_MODE; }
  static CudnnApi::Type type_of(cudnnBackendNumericalNote_t) { return CUDNN_TYPE_NUMERICAL_NOTE; }

  const CudnnApi& api_;
  std::vector<cudnnBackendDescriptor_t> made_;
};

}  // namespace tercel::cuda
