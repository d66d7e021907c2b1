// Draws an upright stroke, and asks the digits model what it is.
//
//   cmake -S examples/cpp -B build-example && cmake --build build-example
//   build-example/classify examples/digits/model.onnx

#include <algorithm>
#include <exception>
#include <iostream>
#include <span>
#include <tercel/tercel.hpp>

namespace {

tercel::Array upright_stroke() {
  constexpr int side = 28;
  tercel::Array image = tercel::Array::zeros(tercel::DType::f32, {1, 1, side, side});
  for (int row = 4; row < side - 4; ++row) {
    std::ranges::fill(image.values<float>().subspan(row * side + side / 2 - 1, 3), 1.0F);
  }
  return image;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: classify MODEL\n";
    return 2;
  }
  const tercel::Session session = tercel::load(argv[1]).prepare();
  const tercel::NamedArrays outputs = session.run({{"image", upright_stroke()}});

  const std::span<float> probabilities = outputs.front().second.values<float>();
  const auto best = std::ranges::max_element(probabilities);
  std::cout << "digit " << best - probabilities.begin() << ", with probability " << *best << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
