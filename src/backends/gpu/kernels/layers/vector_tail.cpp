// Tails on whole vectors. A processor's compiler would not vectorize the functions in them.

#include "backends/gpu/kernels/layers/vector_tail.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/source/expressions.h"
#include "graph/quantized.h"

namespace tercel::gpu {
namespace {

using fmt::format;

bool has_lanes(const Tensor& x) {
  return x.dtype() == DType::f32 || x.dtype() == DType::i32 || is_byte(x.dtype());
}

bool has_vector_expression(const Tensor& x) {
  if (!std::ranges::all_of(inputs_of(x), has_lanes)) return false;
  if (is<kind::Quantize, kind::Dequantize>(x)) return true;
  const auto* cast = as<kind::Cast>(x);
  return x.dtype() == DType::f32 &&
         (is<kind::Unary, kind::Binary>(x) || (cast != nullptr && !cast->keeps_bits));
}

class VectorStyle final : public TailStyle {
 public:
  explicit VectorStyle(int axis) : axis_(axis) {}

  std::string type(DType dtype) const override { return format("VECTOR({})", type_name(dtype)); }

  std::string load(Step& step, const View& view, std::string_view offset) const override {
    const std::string pointer = step.read(view);
    return format("gather_{}({} + ({}), {}, count)", type_name(view.dtype), pointer, offset,
                  stride(step, view));
  }

  std::string store(Step& step, const View& view, std::string_view offset,
                    std::string_view value) const override {
    const std::string pointer = step.write(view);
    return format("scatter_{}({}, {} + ({}), {}, count)", type_name(view.dtype), value, pointer,
                  offset, stride(step, view));
  }

  std::string compute(const Tensor& x, std::span<const std::string> operands) const override {
    std::vector<std::string> floats;
    for (size_t i = 0; i < operands.size(); ++i) {
      const bool is_integer = i < inputs_of(x).size() && input_of(x, i).dtype() != DType::f32;
      floats.push_back(is_integer ? format("TO(f32, {})", operands[i])
                                  : format("(VECTOR(f32)){}", operands[i]));
    }
    if (is<kind::Cast>(x)) return floats[0];
    if (is(x, UnaryFunction::gelu)) return format("fitted_gelu({})", floats[0]);
    if (is<kind::Dequantize>(x)) return format("({} - {}) * {}", floats[0], floats[2], floats[1]);
    if (!is<kind::Quantize>(x)) return expression(x, floats);
    const int least = x.dtype() == DType::i8 ? -128 : 0;
    return format("TO({}, saturated(rounded({} / {}) + {}, {}, {}))", type_name(x.dtype()),
                  floats[0], floats[1], floats[2], least, least + 255);
  }

 private:
  std::string stride(Step& step, const View& view) const {
    const int64_t stride = view.layout.strides[axis_];
    return stride == 0 || stride == 1 ? std::to_string(stride) : step.number(stride);
  }

  int axis_;
};

// Adding 1.5 * 2^23 leaves no bits for a fraction. What is too large for that saturates anyway.
// The complementary error function is a Chebyshev fit with a relative error of 1.2e-7, which takes
// a fraction of the time of a library's.
constexpr std::string_view helpers = R"(
#define rounded(x) ((x) + 0x1.8p23f - 0x1.8p23f)
FUNCTION VECTOR(i32) saturated(VECTOR(f32) x, f32 least, f32 most) {
  return TO(i32, x >= most ? most : x <= least ? least : x == x ? x : 0);
}
FUNCTION VECTOR(f32) fitted_gelu(VECTOR(f32) x) {
  const f32 terms[] = {-0.82215223f, 1.48851587f, -1.13520398f, 0.27886807f, -0.18628806f,
                       0.09678418f, 0.37409196f, 1.00002368f, -1.26551223f};
  const VECTOR(f32) t = 1 / (1 + (x < 0 ? -x : x) * 0.35355339f);
  VECTOR(f32) fit = 0.17087277f;
  EACH(i, 9) fit = fit * t + terms[i];
  const VECTOR(f32) tail = t * exp(fit - x * x * 0.5f) * 0.5f;
  return x * (x < 0 ? tail : 1 - tail);
}
)";

}  // namespace

std::string store_lanes_through_tail(Step& step, const Group& group, const View& result,
                                     const std::vector<Coordinate>& at, int axis, DType sum,
                                     int lanes) {
  const DType dtype = group.anchor().dtype();
  if (lanes > 1 && has_lanes(group.anchor()) && size_of(dtype) == 4 &&
      std::ranges::all_of(std::span(group.nodes).subspan(1), has_vector_expression)) {
    step.add_helpers(helpers);
    return format("{{\nconst Index column = first;\n{}\n}}",
                  store_through_tail(step, group, result, at,
                                     format("TO({}, total)", type_name(dtype)), VectorStyle(axis)));
  }
  return format(R"({{
    $sum totals[LANES];
    STORE(total, totals);
    ROLLED for (Index column = first; column < first + count; ++column) {{
      const $sum value = totals[column - first];
      {}
    }}
  }})",
                store_through_tail(step, group, result, at, converted(sum, dtype, "value")));
}

}  // namespace tercel::gpu
