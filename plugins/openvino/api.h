#pragma once

// The part of OpenVINO's C interface that the plug-in uses.

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "support/owned.h"
#include "tercel_plugin.h"

namespace tercel::plugin::ov {

struct CompiledModel;
struct ConstPort;
struct Core;
struct InferRequest;
struct Model;
struct Tensor;

enum class Status : int {};       // NOLINT(performance-enum-size): 0 is success
enum class ElementType : int {};  // NOLINT(performance-enum-size)

struct Shape {
  int64_t rank;
  const int64_t* dims;
};
struct Interval {
  int64_t min;
  int64_t max;
};
struct PartialShape {
  Interval rank;
  Interval* dims;
};
struct Version {
  const char* build_number;
  const char* description;
};
struct Devices {
  char** names;
  size_t size;
};

/// Finds every function below in the library.
void load(void* library);

/// Throws with the library's last message.
[[noreturn]] void raise();

/// Takes a text that the library has made.
std::string take_text(const char* text);

/// `NO_TYPE` for one that a plug-in cannot pass.
TercelPluginType type_of(ElementType type);
ElementType element_type(TercelPluginType type);

/// An exported function. All of them form a list, for `load`.
struct Symbol {
  Symbol(const char* its_name) : name(its_name), next(std::exchange(first, this)) {}

  static inline Symbol* first = nullptr;
  const char* name;
  Symbol* next;
  void* address = nullptr;
};

template <class Signature>
struct Function : Symbol {
  using Symbol::Symbol;

  template <class... Arguments>
  auto unchecked(Arguments&&... arguments) const {
    return reinterpret_cast<Signature*>(address)(std::forward<Arguments>(arguments)...);
  }

  template <class... Arguments>
  void operator()(Arguments&&... arguments) const {
    if (unchecked(std::forward<Arguments>(arguments)...) != Status{}) raise();
  }
};

template <class... Arguments>
using Checked = Function<Status(Arguments...)>;

inline Function<const char*()> get_last_err_msg{"ov_get_last_err_msg"};
inline Function<void(const char*)> free_text{"ov_free"};
inline Checked<Version*> get_openvino_version{"ov_get_openvino_version"};
inline Function<void(Version*)> version_free{"ov_version_free"};

inline Checked<Core**> core_create{"ov_core_create"};
inline Function<void(Core*)> core_free{"ov_core_free"};
inline Checked<Core*, Devices*> core_get_available_devices{"ov_core_get_available_devices"};
inline Function<void(Devices*)> available_devices_free{"ov_available_devices_free"};
inline Checked<Core*, const char*, const char*, char**> core_get_property{"ov_core_get_property"};
inline Function<Status(Core*, const char*, ...)> core_set_property{"ov_core_set_property"};
inline Checked<Core*, const char*, const char*, Model**> core_read_model{"ov_core_read_model"};
inline Checked<Core*, const char*, size_t, Tensor*, Model**> core_read_model_from_memory_buffer{
    "ov_core_read_model_from_memory_buffer"};
/// It ends in keys and values, and the number counts both.
inline Function<Status(Core*, Model*, const char*, size_t, CompiledModel**, ...)>
    core_compile_model{"ov_core_compile_model"};

/// Those of a model's inputs, or of its outputs.
struct PortFunctions {
  Checked<Model*, size_t*> size;
  Checked<Model*, size_t, ConstPort**> by_index;
  Checked<Model*, const char*, ConstPort**> by_name;
};
inline PortFunctions model_inputs{
    {"ov_model_inputs_size"}, {"ov_model_const_input_by_index"}, {"ov_model_const_input_by_name"}};
inline PortFunctions model_outputs{{"ov_model_outputs_size"},
                                   {"ov_model_const_output_by_index"},
                                   {"ov_model_const_output_by_name"}};
inline Function<void(Model*)> model_free{"ov_model_free"};

inline Checked<ConstPort*, char**> port_get_any_name{"ov_port_get_any_name"};
inline Checked<ConstPort*, ElementType*> port_get_element_type{"ov_port_get_element_type"};
inline Checked<ConstPort*, PartialShape*> port_get_partial_shape{"ov_port_get_partial_shape"};
inline Function<void(PartialShape*)> partial_shape_free{"ov_partial_shape_free"};
inline Function<void(ConstPort*)> output_const_port_free{"ov_output_const_port_free"};

inline Checked<CompiledModel*, InferRequest**> compiled_model_create_infer_request{
    "ov_compiled_model_create_infer_request"};
inline Checked<CompiledModel*, const char*, char**> compiled_model_get_property{
    "ov_compiled_model_get_property"};
inline Function<void(CompiledModel*)> compiled_model_free{"ov_compiled_model_free"};

inline Checked<InferRequest*, size_t, Tensor*> infer_request_set_input_tensor_by_index{
    "ov_infer_request_set_input_tensor_by_index"};
inline Checked<InferRequest*, size_t, Tensor*> infer_request_set_output_tensor_by_index{
    "ov_infer_request_set_output_tensor_by_index"};
inline Checked<InferRequest*, size_t, Tensor**> infer_request_get_input_tensor_by_index{
    "ov_infer_request_get_input_tensor_by_index"};
inline Checked<InferRequest*, size_t, Tensor**> infer_request_get_output_tensor_by_index{
    "ov_infer_request_get_output_tensor_by_index"};
inline Checked<InferRequest*> infer_request_infer{"ov_infer_request_infer"};
inline Checked<InferRequest*> infer_request_start_async{"ov_infer_request_start_async"};
inline Checked<InferRequest*> infer_request_wait{"ov_infer_request_wait"};
inline Function<void(InferRequest*)> infer_request_free{"ov_infer_request_free"};

inline Checked<ElementType, Shape, Tensor**> tensor_create{"ov_tensor_create"};
inline Checked<ElementType, Shape, void*, Tensor**> tensor_create_from_host_ptr{
    "ov_tensor_create_from_host_ptr"};
inline Checked<Tensor*, void**> tensor_data{"ov_tensor_data"};
inline Checked<Tensor*, size_t*> tensor_get_byte_size{"ov_tensor_get_byte_size"};
inline Checked<Tensor*, Shape*> tensor_get_shape{"ov_tensor_get_shape"};
inline Checked<Shape*> shape_free{"ov_shape_free"};
inline Function<void(Tensor*)> tensor_free{"ov_tensor_free"};

inline void release(CompiledModel* x) { compiled_model_free.unchecked(x); }
inline void release(ConstPort* x) { output_const_port_free.unchecked(x); }
inline void release(Core* x) { core_free.unchecked(x); }
inline void release(InferRequest* x) { infer_request_free.unchecked(x); }
inline void release(Model* x) { model_free.unchecked(x); }
inline void release(Tensor* x) { tensor_free.unchecked(x); }

}  // namespace tercel::plugin::ov
