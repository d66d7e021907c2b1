#include "formats/pytorch/operators/common.h"
#include "ops/normalization.h"
#include "ops/precision.h"

namespace tercel::pytorch {
namespace {

/// No axes means all of them.
Axes reduced_axes(Args a) {
  const Axes axes = a.axes();
  return axes.empty() || a.self().rank() == 0 ? axis_range(0, a.self().rank()) : axes;
}

/// In the type of its sum.
Tensor summable(Args a) {
  return cast(a.self(), a.dtype(is_float(a.self().dtype()) ? a.self().dtype() : DType::i64));
}

template <Tensor (*function)(const Tensor&, const Axes&, bool)>
Tensor accumulate(Args a) {
  const Tensor x = summable(a);
  const DType wide = x.dtype() == DType::boolean ? DType::i64 : x.dtype();
  return cast(function(cast(x, wide), reduced_axes(a), a.flag("keepdim")), x.dtype());
}

template <Tensor (*function)(const Tensor&, const xp::AnyAxes&, bool)>
Tensor reduce(Args a) {
  return function(a.self(), reduced_axes(a), a.flag("keepdim"));
}

/// For these alone, an empty list of axes reduces nothing.
template <Tensor (*function)(const Tensor&, const xp::AnyAxes&, bool)>
Tensor truth(Args a) {
  const Axes axes = a.has("dim") && a.axes().empty() ? Axes() : reduced_axes(a);
  const Tensor holds = function(a.self(), axes, a.flag("keepdim"));
  return a.self().dtype() == DType::u8 ? cast(holds, DType::u8) : holds;
}

Tensor sum_of_numbers(Args a) {
  const Tensor x = summable(a);
  return sum(where(isnan(x), 0, x), reduced_axes(a), a.flag("keepdim"));
}

Tensor mean_of_numbers(Args a) {
  const Tensor x = summable(a);
  return sum_of_numbers(a) /
         sum(cast(logical_not(isnan(x)), x.dtype()), reduced_axes(a), a.flag("keepdim"));
}

template <Tensor (*function)(const Tensor&, const xp::AnyAxes&, bool, double)>
Tensor spread(Args a) {
  return function(a.self(), reduced_axes(a), a.flag("keepdim"),
                  a.real("correction", a.flag("unbiased", true) ? 1 : 0));
}

template <Row::One function>
Tensors with_mean(Args a) {
  return {function(a), reduce<xp::mean>(a)};
}

Tensor log_sum_exp(Args a) {
  const Tensor floats = xp::as_floats(a.self());
  const Tensor x = ops::widened(floats);
  const Axes axes = reduced_axes(a);
  const Tensor largest = max(x, axes, true);
  const Tensor shift = where(xp::isfinite(largest), largest, 0);
  const Tensor total = sum(exp(x - shift), axes, a.flag("keepdim"));
  return cast(log(total) + reshape(shift, total.shape()), floats.dtype());
}

Tensor norm(Args a) {
  const Tensor x = cast(a.self(), a.dtype(a.self().dtype()));
  const bool is_named = a.type("ord") == Type::text;
  const bool may_be_of_matrices = a.has("dim") ? a.axes().size() == 2 : x.rank() == 2;
  if (is_named && (a.text("ord") != "fro" || !may_be_of_matrices))
    fail(ErrorCode::unsupported, "Tercel lacks the norm {:?}", a.text("ord"));
  return vector_norm(x, is_named ? 2 : a.real("ord", 2), reduced_axes(a), a.flag("keepdim"));
}

Tensor norm_of_vectors_or_matrices(Args a) {
  if (a.is_number("ord") && reduced_axes(a).size() == 2)
    fail(ErrorCode::unsupported, "Tercel lacks the matrix norm of order {}", a.real("ord"));
  return norm(a);
}

template <Tensor (*function)(const Tensor&, int64_t)>
Tensor running(Args a) {
  return reshape(function(with_an_axis(summable(a)), a.axis()), a.self().shape());
}

Tensor are_equal(Args a) {
  if (a.self().shape() != a.tensor("other").shape()) return scalar(DType::boolean, 0);
  return xp::all(xp::equal(a.self(), a.tensor("other")));
}

Tensors bounds(Args a) { return {reduce<xp::min>(a), reduce<xp::max>(a)}; }

}  // namespace

Tensor vector_norm(const Tensor& x, double order, const Axes& axes, bool keepdims) {
  if (order == infinity) return max(abs(x), axes, keepdims);
  if (order == -infinity) return min(abs(x), axes, keepdims);
  if (order == 0) return sum(cast(xp::not_equal(x, 0), x.dtype()), axes, keepdims);
  if (order < 0) return pow(sum(pow(abs(x), order), axes, keepdims), 1 / order);
  return ops::norm(x, order, axes, keepdims);
}

Rows reduction_rows() {
  constexpr std::string_view plain = "self, dim, keepdim";
  constexpr std::string_view typed = "self, dim, keepdim, dtype";
  constexpr std::string_view of_all = "self, unbiased:bool";
  constexpr std::string_view corrected = "self, dim, unbiased, keepdim, correction";
  constexpr std::string_view of_order = "self, ord, dim, keepdim, dtype";
  return {
      {"sum prims.sum", typed, accumulate<sum>},
      {"prod", typed, accumulate<prod>},
      {"mean", typed, accumulate<mean>},
      {"nansum", typed, sum_of_numbers},
      {"nanmean", typed, mean_of_numbers},
      {"max", "self", reduce<xp::max>},
      {"min", "self", reduce<xp::min>},
      {"amax", plain, reduce<xp::max>},
      {"amin", plain, reduce<xp::min>},
      {"aminmax", plain, bounds, Gives::pair},
      {"all", plain, truth<xp::all>},
      {"any", plain, truth<xp::any>},
      {"count_nonzero", "self, dim", reduce<xp::count_nonzero>},
      {"var", of_all, spread<xp::var>},
      {"var", corrected, spread<xp::var>},
      {"prims.var", "self, dim, correction", spread<xp::var>},
      {"std", of_all, spread<xp::stddev>},
      {"std", corrected, spread<xp::stddev>},
      {"var_mean", of_all, with_mean<spread<xp::var>>, Gives::pair},
      {"var_mean", corrected, with_mean<spread<xp::var>>, Gives::pair},
      {"std_mean", of_all, with_mean<spread<xp::stddev>>, Gives::pair},
      {"std_mean", corrected, with_mean<spread<xp::stddev>>, Gives::pair},
      {"logsumexp special_logsumexp", plain, log_sum_exp},
      {"norm linalg_vector_norm", of_order, norm},
      {"linalg_norm", of_order, norm_of_vectors_or_matrices},
      {"frobenius_norm", plain, norm},
      {"cumsum", "self, dim, dtype", running<cumulative_sum>},
      {"cumprod", "self, dim, dtype", running<cumulative_prod>},
      {"trace", "self", [](Args a) { return xp::sum(diagonal_of(a.self(), 0)); }},
      {"equal", "self, other", are_equal, Gives::number},
  };
}

}  // namespace tercel::pytorch
