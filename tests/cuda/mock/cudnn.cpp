// cuDNN's graph API, for one forward convolution. A descriptor is a table of attributes.

#include "backends/cuda/api/cudnn.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <vector>

#include "cuda/mock/mock.h"

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage, performance-no-int-to-ptr)
namespace tercel::cuda {

struct cudnnContext {
  CUstream stream = nullptr;
};

struct cudnnBackendDescriptor {
  using Values = std::vector<int64_t>;

  const Values& list(int name) const {
    mock::expect(attributes.contains(name), "a required attribute is missing");
    return attributes.at(name);
  }
  int64_t one(int name) const { return list(name).at(0); }
  const cudnnBackendDescriptor& part(int name) const {
    return *reinterpret_cast<cudnnBackendDescriptor_t>(one(name));
  }

  int type;
  bool is_final = false;
  std::map<int, Values> attributes;
  const cudnnBackendDescriptor* operation = nullptr;  // of a configuration
  int note = -1;                                      // likewise, and of its engine
};

}  // namespace tercel::cuda

namespace tercel::mock {
namespace {

using Descriptor = cudnnBackendDescriptor;
using Values = Descriptor::Values;

constexpr int unsupported = -2;  // an engine with no notes, whose plan cannot be finalized
constexpr std::array<int, 8> engines{CUDNN_NUMERICAL_NOTE_WINOGRAD,
                                     CUDNN_NUMERICAL_NOTE_FFT,
                                     CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC,
                                     CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
                                     CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION,
                                     unsupported,
                                     CUDNN_NUMERICAL_NOTE_TENSOR_CORE,
                                     CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP};

int documented_type(int name) {
  switch (name) {
    case CUDNN_ATTR_CONVOLUTION_COMP_TYPE:
    case CUDNN_ATTR_TENSOR_DATA_TYPE: return CUDNN_TYPE_DATA_TYPE;
    case CUDNN_ATTR_CONVOLUTION_CONV_MODE: return CUDNN_TYPE_CONVOLUTION_MODE;
    case CUDNN_ATTR_ENGINEHEUR_MODE: return CUDNN_TYPE_HEUR_MODE;
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE: return CUDNN_TYPE_NUMERICAL_NOTE;
    case CUDNN_ATTR_EXECUTION_PLAN_HANDLE:
    case CUDNN_ATTR_OPERATIONGRAPH_HANDLE: return CUDNN_TYPE_HANDLE;
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA: return CUDNN_TYPE_FLOAT;
    case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
    case CUDNN_ATTR_VARIANT_PACK_WORKSPACE: return CUDNN_TYPE_VOID_PTR;
    case CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH:
    case CUDNN_ATTR_ENGINEHEUR_RESULTS:
    case CUDNN_ATTR_ENGINECFG_ENGINE:
    case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X:
    case CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y:
    case CUDNN_ATTR_OPERATIONGRAPH_OPS: return CUDNN_TYPE_BACKEND_DESCRIPTOR;
    default: return CUDNN_TYPE_INT64;
  }
}

/// With three spatial axes, of which the last may have been added.
struct Tensor {
  Tensor(const Descriptor& tensor, const Descriptor& pack)
      : shape(tensor.list(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(tensor.list(CUDNN_ATTR_TENSOR_STRIDES)) {
    expect(shape.size() == strides.size() && (shape.size() == 4 || shape.size() == 5),
           "a convolution has 2 or 3 spatial axes");
    shape.resize(5, 1);
    strides.resize(5, 1);
    const Values& ids = pack.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const auto place =
        std::ranges::find(ids, tensor.one(CUDNN_ATTR_TENSOR_UNIQUE_ID)) - ids.begin();
    const int64_t type = tensor.one(CUDNN_ATTR_TENSOR_DATA_TYPE);
    using enum Elements::Type;
    elements = {
        type == CUDNN_DATA_FLOAT  ? f32
        : type == CUDNN_DATA_HALF ? f16
                                  : bf16,
        reinterpret_cast<void*>(pack.list(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(place))};
    expect_on_device(elements.data, (offset(position(size() - 1)) + 1) * elements.size(),
                     tensor.one(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT));
  }

  using Position = std::array<int64_t, 5>;

  int64_t size() const { return shape[0] * shape[1] * shape[2] * shape[3] * shape[4]; }
  Position position(int64_t index) const {
    Position at{};
    for (int axis = 4; axis >= 0; index /= shape[axis--]) at[axis] = index % shape[axis];
    return at;
  }
  int64_t offset(const Position& at) const {
    int64_t sum = 0;
    for (int axis = 0; axis < 5; ++axis) sum += at[axis] * strides[axis];
    return sum;
  }

  Values shape, strides;
  Elements elements{};
};

struct Convolution {
  Convolution(const Descriptor& operation, const Descriptor& pack)
      : x(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X), pack),
        w(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W), pack),
        y(operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y), pack) {
    const Descriptor& window = operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
    expect(operation.one(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA) == 0x3F800000 &&
               operation.one(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA) == 0 &&
               window.one(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) == CUDNN_DATA_FLOAT &&
               window.one(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION,
           "the mock has only a plain correlation, summed in f32");
    const auto each = [&](int name, int64_t otherwise) {
      Values values = window.list(name);
      expect(std::ssize(values) == window.one(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS), "one an axis");
      values.resize(3, otherwise);
      return values;
    };
    before = each(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 0);
    strides = each(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 1);
    dilations = each(CUDNN_ATTR_CONVOLUTION_DILATIONS, 1);
    const Values after = each(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 0);
    for (int i = 0; i < 3; ++i) {
      const int64_t reach = (w.shape[2 + i] - 1) * dilations[i] + 1;
      expect(y.shape[2 + i] == (x.shape[2 + i] + before[i] + after[i] - reach) / strides[i] + 1,
             "the result's shape must follow from the window");
    }
    expect(x.shape[0] == y.shape[0] && w.shape[0] == y.shape[1] && x.shape[1] % w.shape[1] == 0,
           "the batch and the channels must agree");
  }

  void run(bool cuts_to_tf32) const {
    const int64_t features = w.shape[0] / (x.shape[1] / w.shape[1]);  // of a group
    std::vector<Tensor::Position> taps(w.size() / w.shape[0]);
    for (size_t tap = 0; tap < taps.size(); ++tap) taps[tap] = w.position(tap);
    for (int64_t i = 0; i < y.size(); ++i) {
      const Tensor::Position at = y.position(i);
      double sum = 0;
      for (Tensor::Position tap : taps) {
        tap[0] = at[1];
        Tensor::Position from{at[0], at[1] / features * w.shape[1] + tap[1]};
        bool is_inside = true;
        for (int axis = 2; axis < 5; ++axis) {
          from[axis] =
              at[axis] * strides[axis - 2] + tap[axis] * dilations[axis - 2] - before[axis - 2];
          is_inside &= from[axis] >= 0 && from[axis] < x.shape[axis];
        }
        sum += (is_inside ? x.elements.get(x.offset(from), cuts_to_tf32) : 0) *
               w.elements.get(w.offset(tap), cuts_to_tf32);
      }
      y.elements.set(y.offset(at), sum);
    }
  }

  Tensor x, w, y;
  Values before, strides, dilations;
};

}  // namespace

extern "C" {

size_t cudnnGetCudartVersion() { return 13000; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  expect_no_capture();
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  expect_no_capture();
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, CUstream stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(int type, Descriptor** descriptor) {
  *descriptor = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnBackendDestroyDescriptor(Descriptor* descriptor) {
  delete descriptor;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(Descriptor* descriptor, int name, int type, int64_t count,
                                       const char* values) {
  expect(!descriptor->is_final, "a finalized descriptor cannot change");
  expect(type == documented_type(name), "an attribute has its documented type");
  const bool is_wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR ||
                       type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  const size_t size = is_wide ? 8 : 4;
  Values& list = descriptor->attributes[name] = Values(count);
  for (int64_t i = 0; i < count; ++i) std::memcpy(&list[i], values + i * size, size);
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    expect(descriptor->part(name).is_final, "only a finalized descriptor can be part of another");
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(Descriptor* descriptor) {
  if (descriptor->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
    expect_no_capture();
    descriptor->list(CUDNN_ATTR_EXECUTION_PLAN_HANDLE);
    if (descriptor->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).note == unsupported ||
        !tercel_mock_controls.has_algorithms) {
      return CUDNN_STATUS_NOT_SUPPORTED;
    }
  }
  descriptor->is_final = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(const Descriptor* descriptor, int name, int type,
                                       int64_t room, int64_t* count, void* values) {
  expect(descriptor->is_final, "only a finalized descriptor can be read");
  expect(type == documented_type(name), "an attribute has its documented type");
  auto* const* blanks = static_cast<Descriptor**>(values);
  *count = 1;
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    const Descriptor& operation =
        descriptor->part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH).part(CUDNN_ATTR_OPERATIONGRAPH_OPS);
    const Descriptor& window = operation.part(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
    const bool is_even = window.list(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS) ==
                         window.list(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
    if (!is_even && descriptor->one(CUDNN_ATTR_ENGINEHEUR_MODE) != CUDNN_HEUR_MODE_FALLBACK) {
      return CUDNN_STATUS_NOT_SUPPORTED;
    }
    *count = engines.size();
    for (int64_t i = 0; i < std::min(room, *count); ++i) {
      expect(blanks[i]->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, "the caller creates these");
      *blanks[i] = {blanks[i]->type, true, {}, &operation, engines[i]};
    }
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    expect(blanks[0]->type == CUDNN_BACKEND_ENGINE_DESCRIPTOR, "the caller creates the engine");
    *blanks[0] = {blanks[0]->type, true, {}, nullptr, descriptor->note};
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
    *count = descriptor->note >= 0 ? 1 : 0;
    *static_cast<int*>(values) = descriptor->note;
  } else {
    *static_cast<int64_t*>(values) = workspace_bytes;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, const Descriptor* plan,
                                  const Descriptor* pack) {
  expect(plan->is_final && pack->is_final, "only finalized descriptors can run");
  const Descriptor& engine = plan->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
  const bool cuts = engine.note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
  expect(cuts || engine.note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP, "this engine is inexact");
  void* workspace = reinterpret_cast<void*>(pack->one(CUDNN_ATTR_VARIANT_PACK_WORKSPACE));
  const auto work = [convolution = Convolution(*engine.operation, *pack), cuts,
                     scribble = scribble_on(workspace)] {
    scribble();
    convolution.run(cuts);
  };
  return enqueue(handle->stream, work) ? CUDNN_STATUS_SUCCESS : static_cast<cudnnStatus_t>(5000);
}

}  // extern "C"
}  // namespace tercel::mock
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage, performance-no-int-to-ptr)
