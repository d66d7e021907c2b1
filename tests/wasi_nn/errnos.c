// Prints what each kind of failure returns. The host has a model "echo", from float[2] to itself.

#include <stdio.h>

#include "wasi_nn.h"

#define SHOW(label, call) printf("%s %d\n", label, call)

int main(void) {
  uint32_t graph, context, size = 0;
  const nn_blob prose = {"no model", 8};
  SHOW("invalid_encoding", nn_load(&prose, 1, NN_ONNX, NN_CPU, &graph));
  SHOW("unsupported_operation", nn_load(&prose, 1, NN_ONNX, NN_TPU, &graph));
  SHOW("not_found", nn_load_by_name("nothing", 7, &graph));
  SHOW("success", nn_load_by_name_with_config("echo", 4, "{}", 2, &graph));
  SHOW("success", nn_init_execution_context(graph, &context));
  SHOW("runtime_error", nn_compute(context));

  float x[2] = {1, 2};
  SHOW("success", nn_set_input(context, 0, &(nn_tensor){(uint32_t[]){2}, 1, NN_F32, x, 8}));
  // The host may keep no address, since the memory grows now.
  __builtin_wasm_memory_grow(0, 100);
  SHOW("success", nn_compute(context));
  SHOW("too_large", nn_get_output(context, 0, x, 7, &size));
  char* end = (char*)(__builtin_wasm_memory_size(0) << 16);
  SHOW("success", nn_get_output(context, 0, end - size, size, &size));
  SHOW("invalid_argument", nn_get_output(context, 0, end - size + 1, size, &size));
  SHOW("success", nn_finalize_execution_context(context));
  SHOW("success", nn_unload(graph));
  SHOW("invalid_argument", nn_compute(context));
  return size != 8 || ((float*)end)[-1] != 2;
}
