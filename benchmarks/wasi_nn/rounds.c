// A guest that times set_input, compute and get_output on the host's model "model".
//
//   rounds ROUNDS EXTENT...
//
// It prints the seconds of a round, in the quickest of 20 batches of that many.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "wasi_nn.h"

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static float* page_aligned(uint32_t size) { return aligned_alloc(4096, (size / 4096 + 1) * 4096); }

int main(int argc, char** argv) {
  const int rounds = atoi(argv[1]);
  uint32_t extents[8], rank = argc - 2, count = 1;
  for (uint32_t axis = 0; axis < rank; ++axis) count *= extents[axis] = atoi(argv[2 + axis]);
  float* x = page_aligned(4 * count);
  for (uint32_t i = 0; i < count; ++i) x[i] = i % 7;
  const nn_tensor tensor = {extents, rank, NN_F32, x, 4 * count};

  // No output is larger than the input.
  float* y = page_aligned(tensor.size);
  uint32_t graph, context, written;
  if (nn_load_by_name("model", 5, &graph) || nn_init_execution_context(graph, &context)) return 1;

  double best = INFINITY;
  for (int batch = 0; batch < 20; ++batch) {
    const double start = now();
    for (int round = 0; round < rounds; ++round) {
      if (nn_set_input(context, 0, &tensor) || nn_compute(context) ||
          nn_get_output(context, 0, y, tensor.size, &written))
        return 1;
    }
    best = fmin(best, (now() - start) / rounds);
  }
  printf("%e\n", best);
  return 0;
}
