// Draws a seven, and asks the digits model what it is.
//
//   cc -std=c99 examples/c/classify.c $(pkg-config --cflags --libs tercel) -o classify
//   ./classify examples/digits/model.onnx

#include <stdio.h>
#include <stdlib.h>
#include <tercel.h>

enum { SIDE = 28, DIGITS = 10 };

static void check(tercel_status status) {
  if (status == TERCEL_OK) return;
  fprintf(stderr, "error: %s\n", tercel_last_error());
  exit(1);
}

static void draw_seven(float pixels[SIDE][SIDE]) {
  for (int width = 0; width < 3; ++width) {
    for (int column = 6; column < 22; ++column) pixels[5 + width][column] = 1;
    for (int row = 5; row < 24; ++row) pixels[row][22 - row / 2 + width] = 1;
  }
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: classify MODEL\n", stderr);
    return 2;
  }
  const char* path = argv[1];
  tercel_builder* builder = NULL;
  tercel_graph* graph = NULL;
  tercel_context* context = NULL;
  check(tercel_builder_create(&builder));
  check(tercel_builder_set_target(builder, TERCEL_TARGET_CPU));
  check(tercel_build_from_files(builder, &path, 1, &graph));
  check(tercel_context_create(graph, &context));

  float pixels[SIDE][SIDE] = {{0}};
  draw_seven(pixels);
  const int64_t shape[] = {1, 1, SIDE, SIDE};
  const tercel_tensor image = {
      .dtype = TERCEL_F32, .rank = 4, .shape = shape, .data = pixels, .size = sizeof pixels};
  float probabilities[DIGITS] = {0};
  check(tercel_set_input_by_name(context, "image", &image));
  check(tercel_compute(context));
  check(tercel_get_output(context, 0, probabilities, sizeof probabilities, NULL));

  int best = 0;
  for (int digit = 1; digit < DIGITS; ++digit) {
    if (probabilities[digit] > probabilities[best]) best = digit;
  }
  printf("digit %d, with probability %f\n", best, probabilities[best]);

  tercel_context_free(context);
  tercel_graph_free(graph);
  tercel_builder_free(builder);
  return 0;
}
