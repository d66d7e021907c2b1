#pragma once

// A quantized tensor holds integers, and each step that uses it has its scale and zero point among
// its attributes. Operators that only move elements work on the integers. The others compute on the
// numbers that those stand for, and rewrites put their layers back on the integer kernels.

#include "formats/arguments.h"
#include "ops/quantization.h"
#include "program/program.h"

namespace tercel::tflite {

enum class Side : uint8_t { input, output };

void note_quantization(Step& step, Side side, int index, const ops::Quantization& quantization);
/// It has no scale if the value holds plain numbers.
ops::Quantization quantization_of(const Call& call, Side side, int index);

/// The numbers that an operand stands for.
Tensor real(const Call& call, int input);
/// Numbers, as the result holds them.
Tensor stored(const Call& call, const Tensor& y);
/// An operand as the result holds it, which as a rule it does already.
Tensor as_in_result(const Call& call, int input);

/// Applies the activation that the options name.
Tensor activated(const Call& call, const Tensor& y);
inline Tensor finished(const Call& call, const Tensor& y) {
  return stored(call, activated(call, y));
}

/// That of the step's last output, for the operators that are told it.
DType declared_type(const Call& call);

/// The operator that applies `function` to the numbers of its one operand.
template <Tensor (*function)(const Tensor&)>
Tensor on_reals(const Call& call) {
  return stored(call, function(real(call, 0)));
}

}  // namespace tercel::tflite
