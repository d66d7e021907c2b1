#include <cmath>
#include <numbers>

#include "formats/pytorch/operators/common.h"
#include "ops/random.h"

namespace tercel::pytorch {
namespace {

/// The type of a tensor that is made of Python's numbers.
DType usual_type(DType dtype) { return is_float(dtype) ? DType::f32 : dtype; }

/// Of the three ways to ask for a new tensor: `zeros`, `zeros_like` and `new_zeros`.
struct Form {
  explicit Form(Args a, DType usual = DType::f32)
      : dtype(a.dtype(a.has("self") ? a.self().dtype() : usual)),
        shape(a.has("size") ? a.shape("size") : a.self().shape()) {}

  DType dtype;
  Shape shape;
};

template <int value>
Tensor filled(Args a) {
  const Form form(a);
  return full(form.dtype, form.shape, value);
}

Tensor filled_with_value(Args a) {
  const Form form(a, usual_type(a.tensor("fill_value").dtype()));
  return broadcast_to(a.as(form.dtype, "fill_value"), form.shape);
}

Tensor from_data(Args a) {
  const Tensor x = a.self();
  return cast(x, a.dtype(a.type("data") == Type::tensor ? x.dtype() : usual_type(x.dtype())));
}

Tensor range(Args a) {
  const DType natural = a.common_type({"start", "end", "step"});
  const DType dtype = a.dtype(is_float(natural) ? DType::f32 : DType::i64);
  const double start = a.real("start", 0);
  const double step = a.real("step", 1);
  const double count = std::ceil((a.real("end") - start) / step);
  require(count >= 0 && count < 0x1p48, "there is no range from {} to {} in steps of {}", start,
          a.real("end"), step);
  Tensor x = cast(iota(static_cast<int64_t>(count)), is_float(dtype) ? DType::f64 : DType::i64);
  if (step != 1) x = x * a.as(x.dtype(), "step");
  return cast(start != 0 ? x + a.as(x.dtype(), "start") : x, dtype);
}

Tensor spaced(Args a) {
  const int64_t count = a.integer("steps");
  const double start = a.real("start");
  const double end = a.real("end");
  const double intervals = std::max(static_cast<double>(count) - 1, 1.0);
  const Tensor steps = cast(iota(count), DType::f64);
  return where(equal(steps, intervals), end, steps * ((end - start) / intervals) + start);
}

Tensor identity(Args a) {
  const int64_t rows = a.integer("n");
  return cast(equal(expand_dims(iota(rows), 1), iota(a.integer("m", rows))), a.dtype(DType::f32));
}

/// a0 - a1 cos(t) + a2 cos(2t), over one turn.
Tensor cosine_window(Args a, double a0, double a1, double a2 = 0) {
  const int64_t length = a.integer("window_length");
  if (length == 1) return full(a.dtype(DType::f32), {1}, 1);
  const double period = static_cast<double>(length) - (a.flag("periodic", true) ? 0 : 1);
  const Tensor angle = cast(iota(length), DType::f64) * (2 * std::numbers::pi / period);
  return cast(a0 - a1 * cos(angle) + a2 * cos(2 * angle), a.dtype(DType::f32));
}

Tensor next_key(Args a) {
  return a.call().result(ops::random_key(ops::process_seed(), a.call().draw()));
}

template <Tensor (*distribution)(const Tensor&, DType, const Shape&)>
Tensor random(Args a) {
  const Form form(a);
  return distribution(next_key(a), form.dtype, form.shape);
}

Tensor random_integers(Args a) {
  const double low = a.real("low", 0);
  const Tensor fractions = ops::uniform(next_key(a), DType::f64, a.shape("size"));
  return cast(floor(fractions * (a.real("high") - low)) + low, a.dtype(DType::i64));
}

}  // namespace

Rows creation_rows() {
  constexpr std::string_view window = "window_length, periodic, dtype";
  return {
      {"zeros empty", "size, dtype", filled<0>},
      {"empty_strided empty_permuted", "size, order, dtype", filled<0>},
      {"zeros_like empty_like zero", "self, dtype", filled<0>},
      {"new_zeros new_empty", "self, size, dtype", filled<0>},
      {"ones", "size, dtype", filled<1>},
      {"ones_like", "self, dtype", filled<1>},
      {"new_ones", "self, size, dtype", filled<1>},
      {"full", "size, fill_value, dtype", filled_with_value},
      {"full_like", "self, fill_value, dtype", filled_with_value},
      {"new_full", "self, size, fill_value, dtype", filled_with_value},
      {"scalar_tensor", "s, dtype", [](Args a) { return a.as(a.dtype(DType::f32), "s"); }},
      {"tensor", "data, dtype", from_data},
      {"as_tensor", "data:Tensor, dtype", from_data, Gives::dense_view},
      {"as_tensor", "data, dtype", from_data},
      {"arange", "end, *, dtype", range},
      {"arange", "start, end, step, dtype", range},
      {"linspace", "start, end, steps, dtype",
       [](Args a) { return cast(spaced(a), a.dtype(DType::f32)); }},
      {"logspace", "start, end, steps, base, dtype",
       [](Args a) { return cast(pow(a.real("base", 10), spaced(a)), a.dtype(DType::f32)); }},
      {"eye", "n, m, dtype", identity},
      {"hann_window", window, [](Args a) { return cosine_window(a, 0.5, 0.5); }},
      {"blackman_window", window, [](Args a) { return cosine_window(a, 0.42, 0.5, 0.08); }},
      {"hamming_window", "window_length, periodic, alpha, beta, dtype",
       [](Args a) { return cosine_window(a, a.real("alpha", 0.54), a.real("beta", 0.46)); }},
      {"rand", "size, dtype", random<ops::uniform>},
      {"rand_like", "self, dtype", random<ops::uniform>},
      {"randn", "size, dtype", random<ops::normal>},
      {"randn_like", "self, dtype", random<ops::normal>},
      {"randint", "high, size:list, dtype", random_integers},
      {"randint", "low, high, size:list, dtype", random_integers},
  };
}

}  // namespace tercel::pytorch
