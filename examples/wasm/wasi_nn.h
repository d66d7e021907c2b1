// The imports of wasi_ephemeral_nn, for a guest in C. Each returns an errno, of which 0 is success.

#pragma once

#include <stdint.h>

enum { NN_F16, NN_F32, NN_F64, NN_U8, NN_I32, NN_I64 };
enum { NN_OPENVINO, NN_ONNX, NN_TENSORFLOW, NN_PYTORCH, NN_TFLITE, NN_AUTODETECT };
enum { NN_CPU, NN_GPU, NN_TPU, NN_AUTO };

typedef struct {
  const void* bytes;
  uint32_t size;
} nn_blob;

typedef struct {
  const uint32_t* dimensions;
  uint32_t rank;
  uint8_t type;
  const void* data;
  uint32_t size;  // in bytes
} nn_tensor;

#define NN_IMPORT(name) \
  __attribute__((import_module("wasi_ephemeral_nn"), import_name(#name))) int nn_##name

NN_IMPORT(load)(const nn_blob* blobs, uint32_t count, int encoding, int target, uint32_t* graph);
NN_IMPORT(load_by_name)(const char* name, uint32_t size, uint32_t* graph);
NN_IMPORT(load_by_name_with_config)(const char* name, uint32_t size, const char* config,
                                    uint32_t config_size, uint32_t* graph);
NN_IMPORT(unload)(uint32_t graph);
NN_IMPORT(init_execution_context)(uint32_t graph, uint32_t* context);
NN_IMPORT(finalize_execution_context)(uint32_t context);
NN_IMPORT(set_input)(uint32_t context, uint32_t index, const nn_tensor* tensor);
NN_IMPORT(compute)(uint32_t context);
NN_IMPORT(get_output)(uint32_t context, uint32_t index, void* buffer, uint32_t capacity,
                      uint32_t* written);
