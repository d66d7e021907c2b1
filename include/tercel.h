// Tercel's C interface, in C99. `pkg-config --cflags --libs tercel` gives the flags.
//
// Errors. A function that can fail gives a status, and leaves a message for `tercel_last_error`. A
// null pointer is TERCEL_BAD_INPUT, unless it points to no elements or a comment allows it. A call
// that makes a handle sets it to NULL on failure.
//
// Ownership. Free each handle once, in any order; freeing NULL does nothing. Only the two `bind`
// functions keep the memory that they are given. What a result points to is the library's.
//
// Threads. Any number of threads may use a graph or a registry at once, or build with one builder.
// One at a time may change a builder, or use a context.

#ifndef TERCEL_H
#define TERCEL_H

// NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Errors

typedef enum tercel_status {
  TERCEL_OK,
  TERCEL_INVALID_MODEL,  ///< Not a model of that encoding, or one that breaks its format's rules.
  TERCEL_UNSUPPORTED,    ///< Valid, but beyond what Tercel implements.
  TERCEL_BAD_INPUT,      ///< An argument, or a tensor's type, shape or values, does not fit.
  TERCEL_NO_DEVICE,      ///< The device or backend cannot start.
  TERCEL_OUT_OF_MEMORY,
  TERCEL_NOT_FOUND,  ///< The registry has no such name.
  TERCEL_NOT_READY,  ///< An input is not set, or the outputs are not computed.
  TERCEL_BUFFER_TOO_SMALL,
  TERCEL_CANCELLED,  ///< By `tercel_cancel`, or a timeout.
  TERCEL_INTERNAL_ERROR
} tercel_status;

/// Why this thread's latest failed call failed, in UTF-8. It lasts until the next one fails.
const char* tercel_last_error(void);

/// Such as "0.1.0".
const char* tercel_version(void);

// Tensors

/// An element type. A bool is a byte that holds 0 or 1. An element of the types from F8E4M3FN to U2
/// takes the low bits of a byte, whose other bits are 0. A string is a `tercel_bytes`.
typedef int32_t tercel_dtype;
// clang-format off
enum {
  TERCEL_UNDECLARED = -1,
  TERCEL_F32, TERCEL_F64, TERCEL_F16, TERCEL_BF16,
  TERCEL_I8, TERCEL_I16, TERCEL_I32, TERCEL_I64,
  TERCEL_U8, TERCEL_U16, TERCEL_U32, TERCEL_U64, TERCEL_BOOL,
  TERCEL_F8E4M3FN, TERCEL_F8E4M3FNUZ, TERCEL_F8E5M2, TERCEL_F8E5M2FNUZ, TERCEL_F8E8M0,
  TERCEL_F4E2M1, TERCEL_I4, TERCEL_U4, TERCEL_I2, TERCEL_U2,
  TERCEL_STRING
};
// clang-format on

/// NumPy's name for the type, such as "float32", or "unknown".
const char* tercel_dtype_name(tercel_dtype dtype);
/// The bytes that an element takes, or 0 if there is no such type.
size_t tercel_dtype_size(tercel_dtype dtype);

typedef struct tercel_bytes {
  const void* data;
  size_t size;
} tercel_bytes;

/// Dense row-major elements in host memory.
typedef struct tercel_tensor {
  tercel_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const void* data;
  size_t size;  ///< In bytes, and exactly what the type and shape take.
} tercel_tensor;

// Graphs: models that are ready for a device

typedef struct tercel_graph tercel_graph;

typedef int32_t tercel_encoding;
enum {
  TERCEL_ENCODING_AUTODETECT,
  TERCEL_ENCODING_ONNX,
  TERCEL_ENCODING_OPENVINO,
  TERCEL_ENCODING_TFLITE,
  TERCEL_ENCODING_TENSORFLOW,
  TERCEL_ENCODING_PYTORCH
};

/// AUTO is a GPU if one starts, and else the CPU. Only a plug-in can serve a TPU.
typedef int32_t tercel_target;
enum { TERCEL_TARGET_CPU, TERCEL_TARGET_GPU, TERCEL_TARGET_TPU, TERCEL_TARGET_AUTO };

/// An input or an output, as the model declares it.
typedef struct tercel_port {
  const char* name;
  tercel_dtype dtype;             ///< An output's may be TERCEL_UNDECLARED.
  int32_t rank;                   ///< -1 if it is open.
  const int64_t* shape;           ///< -1 for an extent that is open.
  const char* const* axis_names;  ///< Such as "batch", or "".
  bool is_tensor;    ///< False for a sequence or a map, which only C++ and Python pass.
  bool is_optional;  ///< Whether a run may go without it.
} tercel_port;

typedef struct tercel_graph_info {
  const char* name;
  tercel_encoding encoding;  ///< The one that was found.
  tercel_target target;      ///< What it runs on. AUTO stands for any other kind, such as an NPU.
  const char* device;        ///< Such as "cpu" or "cuda:0".
  const char* backend;
  const char* backend_reason;  ///< Why that one, and what kept each other candidate out.
  int32_t threads;
  size_t input_count;
  const tercel_port* inputs;  ///< In the order of their indices, as are the outputs.
  size_t output_count;
  const tercel_port* outputs;
} tercel_graph_info;

/// The pointers last as long as the graph or any of its contexts.
tercel_status tercel_graph_describe(const tercel_graph* graph, tercel_graph_info* info);
void tercel_graph_free(tercel_graph* graph);

// Registries: models by name

typedef struct tercel_registry tercel_registry;

/// Gets `user`, which may be null, and a text that lasts until it returns.
typedef void (*tercel_text_callback)(void* user, const char* text);

tercel_status tercel_registry_create(tercel_registry** registry);
void tercel_registry_free(tercel_registry* registry);

/// Keeps the graph's model, without its target or settings, in place of any of that name.
tercel_status tercel_registry_add(tercel_registry* registry, const char* name,
                                  const tercel_graph* graph);
/// Graphs that were built from it go on working.
tercel_status tercel_registry_remove(tercel_registry* registry, const char* name);
tercel_status tercel_registry_list(const tercel_registry* registry, tercel_text_callback visit,
                                   void* user);

// Builders. A new one detects the encoding and targets the CPU. A build checks the settings.

typedef struct tercel_builder tercel_builder;

tercel_status tercel_builder_create(tercel_builder** builder);
void tercel_builder_free(tercel_builder* builder);

/// A model in any other is refused.
tercel_status tercel_builder_set_encoding(tercel_builder* builder, tercel_encoding encoding);
/// Which entry point of a TFLite model or a SavedModel to load.
tercel_status tercel_builder_set_signature(tercel_builder* builder, const char* signature);
/// What to call the model. By default, it is named after its file.
tercel_status tercel_builder_set_name(tercel_builder* builder, const char* name);
/// The backends that the model may use on a device, or a kind of device, in the order to try them.
tercel_status tercel_builder_set_valid_backends(tercel_builder* builder, const char* device,
                                                const char* const* backends, size_t count);

/// Of these two, the later call counts.
tercel_status tercel_builder_set_target(tercel_builder* builder, tercel_target target);
tercel_status tercel_builder_set_device(tercel_builder* builder, const char* device);
/// 0, the default, is as many as the affinity mask and the cgroup quota allow.
tercel_status tercel_builder_set_threads(tercel_builder* builder, int32_t threads);
/// "native" computes in the model's own types; "bf16" allows less, as do "fp16" and "tf32" on CUDA.
tercel_status tercel_builder_set_precision(tercel_builder* builder, const char* precision);
/// A backend's name, "fastest", or "" for the first valid one that can prepare the model.
tercel_status tercel_builder_set_backend(tercel_builder* builder, const char* backend);
/// The key is a plug-in's name, a dot and its own key, such as "openvino.CACHE_DIR".
tercel_status tercel_builder_set_backend_option(tercel_builder* builder, const char* key,
                                                const char* value);
/// With false, naming a backend that is not valid for the model is only a warning.
tercel_status tercel_builder_set_check_backend(tercel_builder* builder, bool check);
/// Makes each context feed an output to an input in its next run, as for a key/value cache.
tercel_status tercel_builder_add_state(tercel_builder* builder, const char* output,
                                       const char* input);
/// Whether contexts keep the times of their runs.
tercel_status tercel_builder_set_record_times(tercel_builder* builder, bool record);
/// Is called within a build. With null, the default, warnings go to stderr.
tercel_status tercel_builder_set_warning_handler(tercel_builder* builder,
                                                 tercel_text_callback handler, void* user);

/// From a file, a folder, or the files of one model, such as OpenVINO's .xml and .bin.
tercel_status tercel_build_from_files(const tercel_builder* builder, const char* const* paths,
                                      size_t count, tercel_graph** graph);
/// The same from memory. It opens no file that the model names.
tercel_status tercel_build_from_bytes(const tercel_builder* builder, const tercel_bytes* blobs,
                                      size_t count, tercel_graph** graph);
/// The name is never a path. The model is loaded already, so an encoding, signature, name or valid
/// backends that the builder sets must be the ones that it has.
tercel_status tercel_build_from_name(const tercel_builder* builder, const tercel_registry* registry,
                                     const char* name, tercel_graph** graph);

// Contexts. Those of a graph share its weights and plans, and each has its own inputs, outputs,
// state and statistics.

typedef struct tercel_context tercel_context;

tercel_status tercel_context_create(const tercel_graph* graph, tercel_context** context);
void tercel_context_free(tercel_context* context);

/// As for its graph.
tercel_status tercel_context_describe(const tercel_context* context, tercel_graph_info* info);
tercel_status tercel_input_index(const tercel_context* context, const char* name, size_t* index);
tercel_status tercel_output_index(const tercel_context* context, const char* name, size_t* index);

/// Copies the elements, which need no alignment. The input stays set for later runs.
tercel_status tercel_set_input(tercel_context* context, size_t index, const tercel_tensor* tensor);
tercel_status tercel_set_input_by_name(tercel_context* context, const char* name,
                                       const tercel_tensor* tensor);

tercel_status tercel_compute(tercel_context* context);
/// Limits each later run. 0, the default, is no limit.
tercel_status tercel_set_timeout(tercel_context* context, double seconds);
/// Stops the run that is going on, or else the next one. Any thread may call it.
tercel_status tercel_cancel(tercel_context* context);

/// Copies an output of the last run, and sets `*size`, unless `size` is null, to its bytes. If
/// `capacity` is less, it copies nothing and gives TERCEL_BUFFER_TOO_SMALL.
tercel_status tercel_get_output(tercel_context* context, size_t index, void* buffer,
                                size_t capacity, size_t* size);
tercel_status tercel_get_output_by_name(tercel_context* context, const char* name, void* buffer,
                                        size_t capacity, size_t* size);

/// The actual type, shape and elements, without a copy. These, and the text of strings from
/// `tercel_get_output`, last until the context next sets, binds, computes or clears.
tercel_status tercel_view_input(tercel_context* context, size_t index, tercel_tensor* tensor);
tercel_status tercel_view_output(tercel_context* context, size_t index, tercel_tensor* tensor);

/// Each run reads the caller's memory, or writes to it, until that index is set or bound again, or
/// the context is cleared or freed. It must be aligned to the element's size, and hold no strings.
tercel_status tercel_bind_input(tercel_context* context, size_t index, const tercel_tensor* tensor);
/// The memory must be writable, and overlap no other tensor. The last run's outputs are dropped.
tercel_status tercel_bind_output(tercel_context* context, size_t index,
                                 const tercel_tensor* tensor);

/// Drops the inputs, the bindings and the outputs. The state and the statistics stay.
tercel_status tercel_clear(tercel_context* context);
/// Drops what `tercel_builder_add_state` carries, so that the next run is as the first.
tercel_status tercel_reset_state(tercel_context* context);

/// The times of a context's recorded runs, in seconds. All are 0 if there was none.
typedef struct tercel_stats {
  int64_t iterations;
  int64_t warmup_iter;  ///< The first fifth, which the average and the percentiles leave out.
  double total_time;
  double warmup_time;
  double remain_time;
  double avg_time;
  double p50_time;
  double p90_time;
  double p99_time;
  bool too_few_runs;  ///< Fewer than 10.
} tercel_stats;

tercel_status tercel_get_stats(const tercel_context* context, tercel_stats* stats);
/// The same as a few lines of text. Sizes are as for `tercel_get_output`, and count the final NUL.
tercel_status tercel_get_report(const tercel_context* context, char* buffer, size_t capacity,
                                size_t* size);

// Devices and backends. What a callback gets lasts until it returns.

typedef struct tercel_device_info {
  const char* name;
  const char* description;
} tercel_device_info;

typedef struct tercel_backend_info {
  const char* name;
  const char* description;
  size_t device_count;
  const tercel_device_info* devices;
} tercel_backend_info;

typedef void (*tercel_device_callback)(void* user, const tercel_device_info* device);
typedef void (*tercel_backend_callback)(void* user, const tercel_backend_info* backend);

/// Tercel's own devices that really start, beginning with the CPU.
tercel_status tercel_list_devices(tercel_device_callback visit, void* user);
/// The backends that really start, in the order in which they are tried.
tercel_status tercel_list_backends(tercel_backend_callback visit, void* user);
/// Why each other device or backend does not start.
tercel_status tercel_list_failures(tercel_text_callback visit, void* user);

/// Loads a plug-in, which stays until the process ends. See tercel_plugin.h.
tercel_status tercel_add_backend(const char* path);
/// Says where the library of a plug-in's engine is, before that plug-in starts.
tercel_status tercel_set_engine_library(const char* backend, const char* path);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming)

#endif
