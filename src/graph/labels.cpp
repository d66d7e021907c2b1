#include "graph/labels.h"

#include <array>
#include <limits>

#include "core/fail.h"
#include "graph/builder/windows.h"

namespace tercel {

std::string_view name_of(UnaryFunction function) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"abs",         "negative", "sign",  "floor", "ceil",      "round",      "sqrt",
       "exp",         "log",      "sin",   "cos",   "tanh",      "erf",        "isnan",
       "logical_not", "sigmoid",  "silu",  "gelu",  "gelu_tanh", "hard_swish", "leaky_relu",
       "clip",        "expm1",    "log1p", "tan",   "asin",      "acos",       "atan",
       "sinh",        "cosh",     "asinh", "acosh", "atanh"});
  return names.at(static_cast<size_t>(function));
}

std::string_view name_of(BinaryFunction function) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"add", "subtract", "multiply", "divide", "pow", "remainder", "fmod", "maximum", "minimum",
       "equal", "less", "less_equal", "bitwise_and", "bitwise_or", "bitwise_xor"});
  return names.at(static_cast<size_t>(function));
}

std::string_view name_of(ReduceFunction function) {
  static constexpr auto names =
      std::to_array<std::string_view>({"sum", "prod", "mean", "max", "min"});
  return names.at(static_cast<size_t>(function));
}

std::string_view operation_name(const Tensor& x) {
  if (const auto* unary = as<kind::Unary>(x)) {
    const bool is_relu = unary->function == UnaryFunction::clip && unary->alpha == 0 &&
                         unary->beta == std::numeric_limits<double>::infinity();
    return is_relu ? "relu" : name_of(unary->function);
  }
  if (const auto* binary = as<kind::Binary>(x)) return name_of(binary->function);
  if (const auto* reduce = as<kind::Reduce>(x)) return name_of(reduce->function);
  if (const auto* custom = as<kind::Custom>(x)) return custom->kernel->name;
  if (const auto* cumulative = as<kind::Cumulative>(x)) {
    return cumulative->merge == Merge::add ? "cumulative_sum" : "cumulative_prod";
  }
  if (const auto* pool = as<kind::Pool>(x)) {
    return pool->function == kind::Pool::Function::max ? "max_pool" : "sum_pool";
  }
  return std::visit([](const auto& attributes) { return attributes.name; }, x.node().kind);
}

std::string type_label(const Tensor& x) { return fmt::format("{}{}", x.dtype(), x.shape()); }

int64_t flop_count(const Tensor& x) {
  if (x.size() == 0) return 0;
  if (is_elementwise(x)) return x.size();
  if (is<kind::Reduce, kind::Softmax, kind::Normalize>(x)) return input_of(x).size();
  if (is_matmul(x)) return 2 * x.size() * input_of(x).extent(-1);
  if (as_conv(x) != nullptr) return 2 * x.size() * (input_of(x, 1).size() / x.extent(1));
  if (const auto* pool = as<kind::Pool>(x)) return x.size() * tap_count(pool->window);
  if (is<kind::Attention>(x)) {
    const int64_t scores = x.size() / x.extent(-1) * input_of(x, 1).extent(-2);
    return 2 * scores * (input_of(x).extent(-1) + x.extent(-1));
  }
  if (is<kind::Correlate>(x)) return 2 * input_of(x, 1).size() * (x.size() / x.extent(0));
  if (is<kind::AttentionSlopes>(x)) return 10 * input_of(x).size() * input_of(x, 1).extent(-2);
  if (is<kind::Lstm, kind::Gru>(x)) return 2 * input_of(x).size() * x.extent(-1);
  return 0;
}

}  // namespace tercel
