// A guest that tells which digit a PNG file shows. `make demo-wasm` builds and runs it.
//
//   classify PICTURE NAME               with a model that the host has
//   classify PICTURE ENCODING FILE...   with one from the guest's own files

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_NO_THREAD_LOCALS
#include <stb_image.h>

#include "wasi_nn.h"

enum { SIDE = 28, DIGITS = 10, MOST_FILES = 8 };

static void expect(int holds, const char* failure, const char* subject) {
  if (holds) return;
  fprintf(stderr, "%s %s\n", failure, subject);
  exit(100);
}

// The host has logged the reason.
static void check(int nn_errno) {
  if (nn_errno != 0) exit(nn_errno);
}

static nn_blob read_file(const char* path) {
  FILE* file = fopen(path, "rb");
  expect(file != NULL && fseek(file, 0, SEEK_END) == 0, "cannot open", path);
  const size_t size = ftell(file);
  void* bytes = malloc(size);
  rewind(file);
  expect(bytes != NULL && fread(bytes, 1, size, file) == size, "cannot read", path);
  fclose(file);
  return (nn_blob){bytes, size};
}

// Each pixel is the mean of its part of the picture.
static void read_picture(const char* path, float pixels[SIDE][SIDE]) {
  int width, height;
  unsigned char* rgb = stbi_load(path, &width, &height, NULL, 3);
  expect(rgb != NULL && width >= SIDE && height >= SIDE, "no PNG of 28 x 28 or more is at", path);
  float whites[SIDE][SIDE] = {0};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const unsigned char* pixel = rgb + 3 * (y * width + x);
      pixels[y * SIDE / height][x * SIDE / width] += pixel[0] + pixel[1] + pixel[2];
      whites[y * SIDE / height][x * SIDE / width] += 3 * 255;
    }
  }
  for (int y = 0; y < SIDE; ++y) {
    for (int x = 0; x < SIDE; ++x) pixels[y][x] /= whites[y][x];
  }
  stbi_image_free(rgb);
}

static uint32_t load_files(const char* encoding, char** paths, int count) {
  const char* names[] = {"openvino", "onnx", "tensorflow", "pytorch", "tflite", "autodetect"};
  int number = 0;
  while (strcmp(names[number], encoding) != 0) {
    expect(++number <= NN_AUTODETECT, "there is no encoding", encoding);
  }
  nn_blob blobs[MOST_FILES];
  expect(count <= MOST_FILES, "too many files for", encoding);
  for (int i = 0; i < count; ++i) blobs[i] = read_file(paths[i]);
  uint32_t graph;
  check(nn_load(blobs, count, number, NN_CPU, &graph));
  for (int i = 0; i < count; ++i) free((void*)blobs[i].bytes);
  return graph;
}

int main(int argc, char** argv) {
  expect(argc >= 3, "usage:", "classify PICTURE (NAME | ENCODING FILE...)");
  static float pixels[SIDE][SIDE];
  read_picture(argv[1], pixels);

  uint32_t graph, context, written;
  if (argc == 3) {
    check(nn_load_by_name(argv[2], strlen(argv[2]), &graph));
  } else {
    graph = load_files(argv[2], argv + 3, argc - 3);
  }
  check(nn_init_execution_context(graph, &context));

  const uint32_t dimensions[] = {1, 1, SIDE, SIDE};
  float probabilities[DIGITS];
  check(nn_set_input(context, 0, &(nn_tensor){dimensions, 4, NN_F32, pixels, sizeof(pixels)}));
  check(nn_compute(context));
  check(nn_get_output(context, 0, probabilities, sizeof(probabilities), &written));
  expect(written == sizeof(probabilities), "the model does not give", "ten probabilities");

  int best = 0;
  for (int digit = 0; digit < DIGITS; ++digit) {
    printf("%d: %.3e\n", digit, probabilities[digit]);
    if (probabilities[digit] > probabilities[best]) best = digit;
  }
  printf("It is a %d.\n", best);
  return 0;
}
