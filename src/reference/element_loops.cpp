#include "reference/element_loops.h"

#include <cstring>
#include <functional>
#include <numbers>

#include "core/elements.h"
#include "reference/arithmetic.h"
#include "reference/minute_loops.h"

namespace tercel::reference {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// The type in which arithmetic on `T` is done.
template <class T>
using Working = std::conditional_t<NarrowFloat<T>, float, T>;

template <class T>
Working<T> element(const ElementRun& run, int operand, int64_t index) {
  return convert<Working<T>>(static_cast<const T*>(run.operands[operand])[index]);
}

// The loops copy the run, or a store of bytes might change it and nothing would be vectorised.

/// `Function` takes an element, and `alpha` and `beta` too if it needs them.
template <class T, class Result = T, class Function>
ElementLoop map(Function /*stateless*/) {
  return [](const ElementRun& shared) {
    const ElementRun run = shared;
    for (int64_t i = 0; i < run.count; ++i) {
      Result& result = static_cast<Result*>(run.result)[i];
      if constexpr (std::invocable<Function, Working<T>>) {
        result = convert<Result>(Function{}(element<T>(run, 0, i)));
      } else {
        result = convert<Result>(
            Function{}(element<T>(run, 0, i), Working<T>(run.alpha), Working<T>(run.beta)));
      }
    }
  };
}

template <class T, class Result = T, class Function>
ElementLoop zip(Function /*stateless*/) {
  return [](const ElementRun& shared) {
    const ElementRun run = shared;
    for (int64_t i = 0; i < run.count; ++i) {
      static_cast<Result*>(run.result)[i] =
          convert<Result>(Function{}(element<T>(run, 0, i), element<T>(run, 1, i)));
    }
  };
}

template <class Bits>
void select(const ElementRun& shared) {
  const ElementRun run = shared;
  for (int64_t i = 0; i < run.count; ++i) {
    const Bits yes = element<Bits>(run, 1, i);
    const Bits no = element<Bits>(run, 2, i);
    static_cast<Bits*>(run.result)[i] = element<uint8_t>(run, 0, i) != 0 ? yes : no;
  }
}

template <class T>
void quantize(const ElementRun& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    const float steps = std::rint(element<float>(run, 0, i) / element<float>(run, 1, i));
    static_cast<T*>(run.result)[i] = convert<T>(steps + element<T>(run, 2, i));
  }
}

template <class T>
void dequantize(const ElementRun& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    const int steps = element<T>(run, 0, i) - element<T>(run, 2, i);
    static_cast<float*>(run.result)[i] = static_cast<float>(steps) * element<float>(run, 1, i);
  }
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

// Written with erfc and the logistic function, which do not cancel far below zero.
double exact_gelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }
double tanh_gelu(double x) {
  return x * logistic(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

template <class T>
ElementLoop float_loop(U function) {
  using W = Working<T>;
  switch (function) {
    case U::floor: return map<T>([](W x) { return std::floor(x); });
    case U::ceil: return map<T>([](W x) { return std::ceil(x); });
    case U::round: return map<T>([](W x) { return std::rint(x); });
    case U::sqrt: return map<T>([](W x) { return std::sqrt(x); });
    case U::isnan: return map<T, bool>([](W x) { return std::isnan(x); });
    case U::exp: return map<T>([](double x) { return std::exp(x); });
    case U::expm1: return map<T>([](double x) { return std::expm1(x); });
    case U::log: return map<T>([](double x) { return std::log(x); });
    case U::log1p: return map<T>([](double x) { return std::log1p(x); });
    case U::sin: return map<T>([](double x) { return std::sin(x); });
    case U::cos: return map<T>([](double x) { return std::cos(x); });
    case U::tan: return map<T>([](double x) { return std::tan(x); });
    case U::asin: return map<T>([](double x) { return std::asin(x); });
    case U::acos: return map<T>([](double x) { return std::acos(x); });
    case U::atan: return map<T>([](double x) { return std::atan(x); });
    case U::sinh: return map<T>([](double x) { return std::sinh(x); });
    case U::cosh: return map<T>([](double x) { return std::cosh(x); });
    case U::tanh: return map<T>([](double x) { return std::tanh(x); });
    case U::asinh: return map<T>([](double x) { return std::asinh(x); });
    case U::acosh: return map<T>([](double x) { return std::acosh(x); });
    case U::atanh: return map<T>([](double x) { return std::atanh(x); });
    case U::erf: return map<T>([](double x) { return std::erf(x); });
    case U::sigmoid: return map<T>([](double x) { return logistic(x); });
    case U::silu: return map<T>([](double x) { return x * logistic(x); });
    case U::gelu: return map<T>([](double x) { return exact_gelu(x); });
    case U::gelu_tanh: return map<T>([](double x) { return tanh_gelu(x); });
    case U::hard_swish:
      return map<T>([](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); });
    case U::leaky_relu: return map<T>([](W x, W slope, W) { return x < 0 ? slope * x : x; });
    case U::clip:
      return map<T>([](W x, W low, W high) { return std::min(std::max(x, low), high); });
    default: return nullptr;
  }
}

template <class T>
ElementLoop unary_loop(U function) {
  if constexpr (std::same_as<T, bool>) {
    return map<T>(std::logical_not{});
  } else {
    if (function == U::abs) return map<T>(arithmetic::abs);
    if (function == U::negative) return map<T>(arithmetic::negative);
    if (function == U::sign) return map<T>(arithmetic::sign);
    if constexpr (AnyFloat<T>) return float_loop<T>(function);
    return nullptr;
  }
}

template <class T>
ElementLoop binary_loop(B function) {
  if constexpr (!std::same_as<T, bool>) {
    if (function == B::add) return zip<T>(arithmetic::add);
    if (function == B::subtract) return zip<T>(arithmetic::subtract);
    if (function == B::multiply) return zip<T>(arithmetic::multiply);
    if (function == B::divide) return zip<T>(arithmetic::divide);
    if (function == B::pow) return zip<T>(arithmetic::pow);
    if (function == B::remainder) return zip<T>(arithmetic::remainder);
    if (function == B::fmod) return zip<T>(arithmetic::fmod);
  }
  if constexpr (std::integral<T>) {
    if (function == B::bitwise_and) return zip<T>(std::bit_and{});
    if (function == B::bitwise_or) return zip<T>(std::bit_or{});
    if (function == B::bitwise_xor) return zip<T>(std::bit_xor{});
  }
  switch (function) {
    case B::maximum: return zip<T>(arithmetic::maximum);
    case B::minimum: return zip<T>(arithmetic::minimum);
    case B::equal: return zip<T, bool>(std::equal_to{});
    case B::less: return zip<T, bool>(std::less{});
    case B::less_equal: return zip<T, bool>(std::less_equal{});
    default: return nullptr;
  }
}

template <class Bits>
void copy_bits(const ElementRun& run) {
  std::memmove(run.result, run.operands[0], run.count * sizeof(Bits));
}

/// For a selection or a bit cast, to which only the width matters.
ElementLoop moving_loop(const Tensor& x) {
  const auto loop = [&]<class Bits>(Bits) -> ElementLoop {
    return is<kind::Select>(x) ? select<Bits> : copy_bits<Bits>;
  };
  switch (size_of(x.dtype())) {
    case 1: return loop(uint8_t{});
    case 2: return loop(uint16_t{});
    case 4: return loop(uint32_t{});
    default: return loop(uint64_t{});
  }
}

}  // namespace

ElementLoop cast_loop(DType from, DType to) {
  if (is_minute(from) || is_minute(to)) return minute_cast_loop(from, to);
  return visit_dtype(from, [&]<class From>() {
    return visit_dtype(to, []<class To>() { return map<From, To>(std::identity{}); });
  });
}

ElementLoop element_loop(const Tensor& x) {
  const DType operand = input_of(x).dtype();
  if (const auto* unary = as<kind::Unary>(x)) {
    return visit_dtype(operand, [&]<class T>() { return unary_loop<T>(unary->function); });
  }
  if (const auto* binary = as<kind::Binary>(x)) {
    if (operand == DType::string) return zip<Text, bool>(std::equal_to{});
    return visit_dtype(operand, [&]<class T>() { return binary_loop<T>(binary->function); });
  }
  if (is<kind::Quantize>(x)) return x.dtype() == DType::i8 ? quantize<int8_t> : quantize<uint8_t>;
  if (is<kind::Dequantize>(x))
    return operand == DType::i8 ? dequantize<int8_t> : dequantize<uint8_t>;
  const bool converts = is<kind::Cast>(x) && !as<kind::Cast>(x)->keeps_bits;
  return converts ? cast_loop(operand, x.dtype()) : moving_loop(x);
}

}  // namespace tercel::reference
