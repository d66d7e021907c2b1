#pragma once

// The part of ONNX Runtime's C interface that the plug-in uses. It is one table of functions that
// only grows, so each is known by its position. The names are those of onnxruntime_c_api.h.

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "support/owned.h"

namespace tercel::plugin::ort {

struct Allocator;
struct Env;
struct EpDevice;
struct HardwareDevice;
struct MemoryInfo;
struct ProviderOptions;
struct Session;
struct SessionOptions;
struct Status;
struct TensorInfo;
struct TypeInfo;
struct Value;

/// Fills `table` from the library, and gives its version.
std::string load(void* library);
inline void* const* table = nullptr;

/// Frees the status, and throws its message.
[[noreturn]] void raise(Status* status);

template <class Signature>
struct Function;

/// One that gives a status throws instead.
template <class Result, class... Arguments>
struct Function<Result(Arguments...)> {
  auto operator()(Arguments... arguments) const {
    auto* const function = reinterpret_cast<Result (*)(Arguments...)>(table[position]);
    if constexpr (std::is_same_v<Result, Status*>) {
      if (Status* status = function(arguments...)) raise(status);
    } else {
      return function(arguments...);
    }
  }

  int position = 0;
};

template <class... Arguments>
using Checked = Function<Status*(Arguments...)>;
using Texts = const char* const*;

inline constexpr int log_only_fatal = 4, device_allocator = 0, default_memory = 0;

inline constexpr Function<const char*(const Status*)> get_error_message{2};
inline constexpr Checked<int, const char*, Env**> create_env{3};
inline constexpr Checked<Env*> disable_telemetry_events{6};
inline constexpr Checked<int, int, MemoryInfo**> create_cpu_memory_info{69};
inline constexpr Checked<Allocator**> get_allocator_with_default_options{78};
inline constexpr Checked<Allocator*, void*> allocator_free{76};

// Sessions

inline constexpr Checked<SessionOptions**> create_session_options{10};
inline constexpr Checked<SessionOptions*, int> set_session_graph_optimization_level{23},
    set_intra_op_num_threads{24};
inline constexpr Checked<SessionOptions*, const char*, const char*> add_session_config_entry{130};
inline constexpr Checked<SessionOptions*, Texts, Texts, const size_t*, size_t>
    add_external_initializers_from_files_in_memory{279};
inline constexpr Checked<Env*, const char*, SessionOptions*, Session**> create_session{7};
inline constexpr Checked<Env*, const void*, size_t, SessionOptions*, Session**>
    create_session_from_array{8};
inline constexpr Checked<Session*, const void*, Texts, Value* const*, size_t, Texts, size_t,
                         Value**>
    run{9};

inline constexpr Checked<Session*, size_t*> session_get_input_count{30},
    session_get_output_count{31};
inline constexpr Checked<Session*, size_t, TypeInfo**> session_get_input_type_info{33},
    session_get_output_type_info{34};
inline constexpr Checked<Session*, size_t, Allocator*, char**> session_get_input_name{36},
    session_get_output_name{37};

// Tensors, whose types are numbered as in ONNX

inline constexpr Checked<Allocator*, const int64_t*, size_t, int32_t, Value**>
    create_tensor_as_ort_value{48};
inline constexpr Checked<MemoryInfo*, void*, size_t, const int64_t*, size_t, int32_t, Value**>
    create_tensor_with_data_as_ort_value{49};
inline constexpr Checked<Value*, void**> get_tensor_mutable_data{51};
inline constexpr Checked<Value*, size_t*> get_string_tensor_data_length{53};
inline constexpr Checked<Value*, void*, size_t, size_t*, size_t> get_string_tensor_content{54};
inline constexpr Checked<Value*, size_t, size_t, char**> get_resized_string_tensor_element_buffer{
    252};
inline constexpr Checked<Value*, TensorInfo**> get_tensor_type_and_shape{65};
inline constexpr Checked<TypeInfo*, const TensorInfo**> cast_type_info_to_tensor_info{55};
inline constexpr Checked<const TensorInfo*, int32_t*> get_tensor_element_type{60};
inline constexpr Checked<const TensorInfo*, size_t*> get_dimensions_count{61};
inline constexpr Checked<const TensorInfo*, int64_t*, size_t> get_dimensions{62};
inline constexpr Checked<const TensorInfo*, const char**, size_t> get_symbolic_dimensions{63};

// Execution providers

inline constexpr Checked<char***, int*> get_available_providers{125};
inline constexpr Checked<char**, int> release_available_providers{126};
inline constexpr Checked<SessionOptions*, const char*, Texts, Texts, size_t>
    session_options_append_execution_provider{216};

/// Of a provider whose options have a type of their own.
struct ProviderFunctions {
  Checked<ProviderOptions**> create;
  Checked<ProviderOptions*, Texts, Texts, size_t> update;
  Checked<SessionOptions*, ProviderOptions*> append;
  Function<void(ProviderOptions*)> release;
};
inline constexpr ProviderFunctions tensorrt{{171}, {172}, {170}, {174}},
    cuda{{205}, {206}, {204}, {208}}, cann{{221}, {222}, {220}, {224}},
    dnnl{{240}, {241}, {239}, {243}}, rocm{{255}, {256}, {153}, {258}};

inline constexpr Checked<Env*, const char*, const char*> register_execution_provider_library{301};
inline constexpr Checked<Env*, const EpDevice* const**, size_t*> get_ep_devices{303};
inline constexpr Checked<SessionOptions*, Env*, const EpDevice* const*, size_t, Texts, Texts,
                         size_t>
    session_options_append_execution_provider_v2{304};
inline constexpr Function<const char*(const EpDevice*)> ep_device_ep_name{312};
inline constexpr Function<const HardwareDevice*(const EpDevice*)> ep_device_device{316};
/// 0 for a CPU, 1 for a GPU and 2 for an NPU.
inline constexpr Function<int(const HardwareDevice*)> hardware_device_type{307};

inline void release(Env* x) { Function<void(Env*)>{92}(x); }
inline void release(Status* x) { Function<void(Status*)>{93}(x); }
inline void release(MemoryInfo* x) { Function<void(MemoryInfo*)>{94}(x); }
inline void release(Session* x) { Function<void(Session*)>{95}(x); }
inline void release(Value* x) { Function<void(Value*)>{96}(x); }
inline void release(TypeInfo* x) { Function<void(TypeInfo*)>{98}(x); }
inline void release(TensorInfo* x) { Function<void(TensorInfo*)>{99}(x); }
inline void release(SessionOptions* x) { Function<void(SessionOptions*)>{100}(x); }

}  // namespace tercel::plugin::ort
