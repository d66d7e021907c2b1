#ifndef TERCEL_PLUGIN_H
#define TERCEL_PLUGIN_H

// The interface through which another engine runs whole models for Tercel. A plug-in is a shared
// object that exports `tercel_plugin`, and links to nothing of Tercel's. This header is C99.
//
// What Tercel passes to a function is valid until that function returns. No function may throw.
// Within a version, a struct that has a `size` only grows at its end, and the others never change.

// NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): it is C
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TERCEL_PLUGIN_VERSION 1

typedef int32_t TercelPluginStatus;
enum {
  TERCEL_PLUGIN_OK,
  TERCEL_PLUGIN_INVALID_MODEL,
  TERCEL_PLUGIN_UNSUPPORTED,
  TERCEL_PLUGIN_BAD_INPUT,
  TERCEL_PLUGIN_NO_DEVICE,
  TERCEL_PLUGIN_OUT_OF_MEMORY
};

/// A function that fails says why here. Tercel puts the plug-in's name before it.
typedef struct TercelPluginError {
  char message[2048];
} TercelPluginError;

/// An element type, by its number in ONNX.
typedef int32_t TercelPluginType;
enum {
  TERCEL_PLUGIN_NO_TYPE = 0,
  TERCEL_PLUGIN_F32 = 1,
  TERCEL_PLUGIN_U8 = 2,
  TERCEL_PLUGIN_I8 = 3,
  TERCEL_PLUGIN_U16 = 4,
  TERCEL_PLUGIN_I16 = 5,
  TERCEL_PLUGIN_I32 = 6,
  TERCEL_PLUGIN_I64 = 7,
  TERCEL_PLUGIN_STRING = 8,  ///< Each element is a `TercelPluginBytes`.
  TERCEL_PLUGIN_BOOL = 9,    ///< A byte that is 0 or 1.
  TERCEL_PLUGIN_F16 = 10,
  TERCEL_PLUGIN_F64 = 11,
  TERCEL_PLUGIN_U32 = 12,
  TERCEL_PLUGIN_U64 = 13,
  TERCEL_PLUGIN_BF16 = 16,
  TERCEL_PLUGIN_F8E4M3FN = 17,
  TERCEL_PLUGIN_F8E4M3FNUZ = 18,
  TERCEL_PLUGIN_F8E5M2 = 19,
  TERCEL_PLUGIN_F8E5M2FNUZ = 20
};

/// They need not end in a zero.
typedef struct TercelPluginBytes {
  const char* data;
  size_t size;
} TercelPluginBytes;

/// Dense row-major elements in host memory. Where there is no tensor, the type is `NO_TYPE`.
typedef struct TercelPluginTensor {
  TercelPluginType type;
  int32_t rank;
  const int64_t* shape;
  void* data;  ///< Aligned to its elements. Tercel gives no null here, even if there are none.
  size_t byte_size;
} TercelPluginTensor;

/// An input or an output, as the model declares it.
typedef struct TercelPluginPort {
  const char* name;
  TercelPluginType type;          ///< `NO_TYPE` for an output that declares none.
  int32_t rank;                   ///< -1 if it is open.
  const int64_t* shape;           ///< -1 for each open axis.
  const char* const* axis_names;  ///< Null, or a name or "" for each axis.
} TercelPluginPort;

/// The order of a run's tensors. Inputs that have a default in the model come last.
typedef struct TercelPluginSignature {
  const TercelPluginPort* inputs;
  size_t input_count;
  const TercelPluginPort* outputs;
  size_t output_count;
} TercelPluginSignature;

typedef struct TercelPluginFile {
  const char* location;  ///< Where the format expects it, relative to the model's folder.
  TercelPluginBytes bytes;
} TercelPluginFile;

/// A model's files, as they were when it was loaded.
typedef struct TercelPluginModel {
  size_t size;
  const char* encoding;  ///< "onnx", "openvino", "tflite", "tensorflow" or "pytorch".
  /// The entry point to run, or "" for the usual one: TFLite's first subgraph, or a SavedModel's
  /// "serving_default". For a GraphDef, it lists the outputs.
  const char* signature;
  /// The file with the graph, and then all that it refers to, such as weights.
  const TercelPluginFile* files;
  size_t file_count;

  /// For an engine that reads only from disk. Gives a path to the first file, in a folder that has
  /// the others, or null on failure. These are the user's own files, if they are still in place and
  /// `must_be_copy` is 0, and otherwise a copy that Tercel deletes afterwards. An engine that keeps
  /// a file open or mapped needs the copy, since the user may write to theirs.
  const char* (*path)(const struct TercelPluginModel* model, int must_be_copy);
  void* host;
} TercelPluginModel;

typedef struct TercelPluginOption {
  const char* key;
  const char* value;
} TercelPluginOption;

typedef struct TercelPluginRequest {
  size_t size;
  const TercelPluginModel* model;
  const TercelPluginSignature* signature;
  size_t device;  ///< Its position among the plug-in's. The model must run there, or be refused.
  int32_t threads;
  /// "native" asks for the model's own types. "bf16", "fp16" and "tf32" allow that one instead.
  const char* precision;
  /// The user's settings for this plug-in. One that it does not know is `BAD_INPUT`.
  const TercelPluginOption* options;
  size_t option_count;
} TercelPluginRequest;

/// One run. Each output must be given exactly once, by `output` or by `hand_over`, and one call at
/// a time. If either fails, the run should return any failure: Tercel knows the reason.
typedef struct TercelPluginRun {
  size_t size;
  /// One for each input of the signature, checked against it. They must not be written to.
  const TercelPluginTensor* inputs;
  /// One for each output: the caller's own tensor, or none. The output must then have its type and
  /// shape, so an engine that wants its outputs beforehand can pass these to `output`.
  const TercelPluginTensor* wanted;

  /// Gives the memory to write an output into, or null on failure. It is not for strings.
  void* (*output)(const struct TercelPluginRun* run, size_t index, TercelPluginType type,
                  int32_t rank, const int64_t* shape);
  /// Gives an output that is in the engine's memory. Tercel calls `release(owner)` once, on any
  /// thread, even on failure, and perhaps after the session's end. Until then the memory is
  /// Tercel's. Without `release`, the elements are copied at once.
  TercelPluginStatus (*hand_over)(const struct TercelPluginRun* run, size_t index,
                                  const TercelPluginTensor* tensor, void (*release)(void* owner),
                                  void* owner);
  void* host;
} TercelPluginRun;

typedef struct TercelPluginDevice {
  const char* name;  ///< What users ask for, such as "cpu" or "cann:0".
  const char* kind;  ///< "cpu", "gpu", "npu", "tpu" or another word.
  const char* description;
} TercelPluginDevice;

/// What it points to must stay until the process ends.
typedef struct TercelPluginEngine {
  const char* description;            ///< Such as its name and version.
  const TercelPluginDevice* devices;  ///< Those that start, with the best of each kind first.
  size_t device_count;
} TercelPluginEngine;

/// Takes a signature, and copies it.
typedef void (*TercelPluginDeclare)(const TercelPluginModel* model,
                                    const TercelPluginSignature* signature);

/// After `start`, any number of threads may call the functions at once, even on one session.
typedef struct TercelPlugin {
  uint32_t version;  ///< `TERCEL_PLUGIN_VERSION`
  uint32_t size;     ///< `sizeof(TercelPlugin)`
  const char* name;  ///< Of the backend: small letters, digits and underscores.

  /// Null, or the engine's library for Tercel to find and open, such as "libengine.so". The file
  /// may have a version after that.
  const char* library;
  const char* library_in_wheel;  ///< Null, or its folder in a Python package: "engine/libs".
  const char* library_advice;    ///< Null, or how to get it: "pip install engine".

  /// Comes first, and again only if it fails. `library` is a handle from `dlopen`, or null.
  TercelPluginStatus (*start)(void* library, TercelPluginEngine* engine, TercelPluginError* error);
  /// May be null. Calls `declare` for a model that Tercel cannot import, so that it loads anyway.
  TercelPluginStatus (*read_signature)(const TercelPluginModel* model, TercelPluginDeclare declare,
                                       TercelPluginError* error);
  TercelPluginStatus (*prepare)(const TercelPluginRequest* request, void** session,
                                TercelPluginError* error);
  TercelPluginStatus (*run)(void* session, const TercelPluginRun* run, TercelPluginError* error);
  /// Ends a session, when none of its runs is under way.
  void (*release)(void* session);
} TercelPlugin;

/// The one function that a plug-in exports. What it gives must stay until the process ends.
__attribute__((visibility("default"))) const TercelPlugin* tercel_plugin(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming)

#endif
