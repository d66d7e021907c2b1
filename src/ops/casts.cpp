#include "ops/casts.h"

#include <algorithm>
#include <charconv>

#include "core/elements.h"
#include "core/fail.h"
#include "core/memory_budget.h"
#include "core/minute.h"
#include "ops/kernel.h"
#include "ops/precision.h"

namespace tercel::ops {
namespace {

template <int Bits>
void unpack(const uint8_t* bytes, std::span<uint8_t> codes) {
  constexpr size_t per_byte = 8 / Bits;
  for (size_t i = 0; i < codes.size(); ++i) {
    codes[i] = (bytes[i / per_byte] >> (i % per_byte * Bits)) & ((1 << Bits) - 1);
  }
}

template <class T>
T parse_number(std::string_view text) {
  std::string_view digits = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  digits.remove_prefix(std::min(digits.find_first_not_of(" \t\r\n"), digits.size()));
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  const auto reads_as = [&](auto& number) {
    const char* end = std::to_address(digits.end());
    const auto [stop, error] = std::from_chars(std::to_address(digits.begin()), end, number);
    return stop == end && error == std::errc();
  };
  if constexpr (std::integral<T>) {
    if (int64_t whole = 0; reads_as(whole)) return convert<T>(whole);
    if (uint64_t whole = 0; reads_as(whole)) return convert<T>(whole);
  }
  double number = 0;
  require(reads_as(number), "{:?} is not a number that float64 can hold", text);
  return convert<T>(number);
}

std::string print_float(double number) {
  if (std::isfinite(number)) return fmt::format("{:.8g}", number);
  return std::isnan(number) ? "NaN" : number > 0 ? "INF" : "-INF";
}

}  // namespace

Tensor saturated(const Tensor& x, DType dtype) {
  const auto [lowest, highest] = range_of(dtype);
  return x.dtype() == dtype ? x : cast(clip(widened(x), lowest, highest), dtype);
}

// Works on the bits of a float64, whose exponent only needs a carry from the mantissa.
Tensor to_power_of_two(const Tensor& x, PowerRounding rounding, bool saturate) {
  constexpr double unit = 0x1p52;
  constexpr double bias_difference = 1023 - 127;
  const double carry = rounding == PowerRounding::up     ? unit - 1
                       : rounding == PowerRounding::down ? 0
                                                         : unit / 2;
  const auto [lowest, highest] = range_of(DType::f8e8m0);
  const Tensor magnitude = abs(cast(x, DType::f64));
  const Tensor bounded = clip(magnitude, lowest, highest);
  const Tensor exponent = (bitcast(bounded, DType::i64) + carry) / unit - bias_difference;
  const Tensor is_number = equal(bounded, saturate ? bounded : magnitude);
  return bitcast(cast(where(is_number, exponent, 0xFF), DType::u8), DType::f8e8m0);
}

Tensor unpacked(const Tensor& bytes, DType dtype, const Shape& shape) {
  static const Kernel kernel = unique_kernel("unpack", [](auto in, const Array& out, int) {
    const std::span codes(reinterpret_cast<uint8_t*>(out.data()), out.size());
    const auto* packed = reinterpret_cast<const uint8_t*>(in[0].data());
    bits_of(out.dtype()) == 4 ? unpack<4>(packed, codes) : unpack<2>(packed, codes);
  });
  require(bits_of(dtype) < 8 && bytes.dtype() == DType::u8 &&
              bytes.size() * 8 >= element_count(shape) * bits_of(dtype),
          "{} {} does not hold {} {}", bytes.dtype(), bytes.shape(), dtype, shape);
  return apply_kernel(kernel, {bytes}, dtype, shape);
}

Tensor parse_numbers(const Tensor& strings, DType dtype) {
  static const Kernel kernel =
      row_kernel("parse_numbers", [](std::span<const Array> in, const Array& out, int) {
        visit_dtype(out.dtype(), [&]<class T>() {
          std::ranges::transform(in[0].values<const Text>(), out.values<T>().begin(),
                                 parse_number<T>, &Text::view);
        });
      });
  return apply_kernel(kernel, {strings}, dtype, strings.shape());
}

Array print_numbers(const Array& numbers) {
  const Charge charge(numbers.size() * int64_t{sizeof(std::string)});
  std::vector<std::string> strings(numbers.size());
  if (numbers.dtype() == DType::u64) {
    std::ranges::transform(numbers.values<const uint64_t>(), strings.begin(),
                           [](uint64_t number) { return std::to_string(number); });
  } else if (is_integer(numbers.dtype())) {
    std::ranges::transform(numbers.to_integers(), strings.begin(),
                           [](int64_t number) { return std::to_string(number); });
  } else {
    std::ranges::transform(numbers.to_doubles(), strings.begin(), print_float);
  }
  return Array::of_strings(numbers.shape(), std::move(strings));
}

}  // namespace tercel::ops
