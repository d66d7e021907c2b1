#include "nn.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

nn::Reduction as_reduction(Any value) {
  const std::string name = as_string(value, "reduction");
  if (name == "mean") return nn::Reduction::mean;
  if (name == "sum") return nn::Reduction::sum;
  if (name != "none") refuse(R"(reduction must be "mean", "sum" or "none", not "{}")", name);
  return nn::Reduction::none;
}

Tensor optional_weight(Any weight) { return as_optional_tensor(weight, "weight"); }
Tensor optional_bias(Any bias) { return as_optional_tensor(bias, "bias"); }

template <int Rank>
Tensor filters(Any weight) {
  Tensor x = as_tensor(weight, "weight");
  if (x.rank() != Rank + 2) refuse("the weights must have {} axes, not {}", Rank + 2, x.rank());
  return x;
}

nn::PoolOptions as_pool_options(Any stride, Any padding, Any ceil_mode) {
  return {.stride = stride.is_none() ? Shape() : as_shape(stride, "stride"),
          .padding = as_shape(padding, "padding"),
          .ceil_mode = as_bool(ceil_mode, "ceil_mode")};
}

template <int Rank>
void bind_windows(nb::module_& module) {
  const auto named = [](const char* name) { return fmt::format("{}{}d", name, Rank); };
  define(
      module, named("conv").c_str(),
      +[](const Tensor& x, Any weight, Any bias, Any stride, Any padding, Any dilation,
          Any groups) {
        return nn::convolution(x, filters<Rank>(weight), optional_bias(bias),
                               as_conv_options(stride, padding, dilation, groups));
      },
      "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0, "dilation"_a = 1,
      "groups"_a = 1);
  define(
      module, named("conv_transpose").c_str(),
      +[](const Tensor& x, Any weight, Any bias, Any stride, Any padding, Any output_padding,
          Any groups, Any dilation) {
        nn::ConvOptions options = as_conv_options(stride, padding, dilation, groups);
        options.output_padding = as_shape(output_padding, "output_padding");
        return nn::transposed_convolution(x, filters<Rank>(weight), optional_bias(bias), options);
      },
      "weight"_a, "bias"_a = nb::none(), "stride"_a = 1, "padding"_a = 0, "output_padding"_a = 0,
      "groups"_a = 1, "dilation"_a = 1);
  define(
      module, named("max_pool").c_str(),
      +[](const Tensor& x, Any size, Any stride, Any padding, Any dilation, Any ceil_mode) {
        nn::PoolOptions options = as_pool_options(stride, padding, ceil_mode);
        options.dilation = as_shape(dilation, "dilation");
        return nn::max_pool(x, as_sizes(size, Rank, "kernel_size"), options);
      },
      "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0, "dilation"_a = 1,
      "ceil_mode"_a = false);
  define(
      module, named("avg_pool").c_str(),
      +[](const Tensor& x, Any size, Any stride, Any padding, Any ceil_mode, Any counts_padding) {
        nn::PoolOptions options = as_pool_options(stride, padding, ceil_mode);
        options.counts_padding = as_bool(counts_padding, "count_include_pad");
        return nn::average_pool(x, as_sizes(size, Rank, "kernel_size"), options);
      },
      "kernel_size"_a, "stride"_a = nb::none(), "padding"_a = 0, "ceil_mode"_a = false,
      "count_include_pad"_a = true);
  define(
      module, named("adaptive_max_pool").c_str(),
      +[](const Tensor& x, Any size) {
        return nn::adaptive_max_pool(x, as_sizes(size, Rank, "output_size"));
      },
      "output_size"_a);
  define(
      module, named("adaptive_avg_pool").c_str(),
      +[](const Tensor& x, Any size) {
        return nn::adaptive_average_pool(x, as_sizes(size, Rank, "output_size"));
      },
      "output_size"_a);
}

void bind_layer_functions(nb::module_& module) {
  define(
      module, "linear",
      +[](const Tensor& x, Any weight, Any bias) {
        return nn::linear(x, as_tensor(weight, "weight"), optional_bias(bias));
      },
      "weight"_a, "bias"_a = nb::none());
  define(
      module, "embedding",
      +[](const Tensor& x, Any weight, Any padding) {
        return nn::embedding(x, as_tensor(weight, "weight"),
                             as_optional_integer(padding, "padding_idx"));
      },
      "weight"_a, "padding_idx"_a = nb::none());
  define(
      module, "dropout",
      +[](const Tensor& x, Any ratio, Any training) {
        return nn::dropout(x, as_bool(training, "training") ? as_double(ratio, "p") : 0);
      },
      "p"_a = 0.5, "training"_a = true);
  define(
      module, "scaled_dot_product_attention",
      +[](const Tensor& query, Any key, Any value, Any mask, Any dropout, Any causal, Any scale) {
        return nn::scaled_dot_product_attention(
            query, as_tensor(key, "key"), as_tensor(value, "value"),
            {as_optional_tensor(mask, "attn_mask"), as_bool(causal, "is_causal"),
             as_optional_double(scale, "scale"), as_double(dropout, "dropout_p")});
      },
      "key"_a, "value"_a, "attn_mask"_a = nb::none(), "dropout_p"_a = 0.0, "is_causal"_a = false,
      "scale"_a = nb::none());
}

void bind_norms(nb::module_& module) {
  define(
      module, "layer_norm",
      +[](const Tensor& x, Any shape, Any weight, Any bias, Any eps) {
        return nn::layer_norm(x, as_shape(shape, "normalized_shape"), optional_weight(weight),
                              optional_bias(bias), as_double(eps, "eps"));
      },
      "normalized_shape"_a, "weight"_a = nb::none(), "bias"_a = nb::none(), "eps"_a = 1e-5);
  define(
      module, "rms_norm",
      +[](const Tensor& x, Any shape, Any weight, Any eps) {
        return nn::rms_norm(x, as_shape(shape, "normalized_shape"), optional_weight(weight),
                            as_optional_double(eps, "eps"));
      },
      "normalized_shape"_a, "weight"_a = nb::none(), "eps"_a = nb::none());
  define(
      module, "group_norm",
      +[](const Tensor& x, Any groups, Any weight, Any bias, Any eps) {
        return nn::group_norm(x, as_integer(groups, "num_groups"), optional_weight(weight),
                              optional_bias(bias), as_double(eps, "eps"));
      },
      "num_groups"_a, "weight"_a = nb::none(), "bias"_a = nb::none(), "eps"_a = 1e-5);
  define(
      module, "batch_norm",
      +[](const Tensor& x, Any mean, Any variance, Any weight, Any bias, Any eps) {
        const nn::Moments moments =
            mean.is_none() && variance.is_none()
                ? nn::batch_moments(x)
                : nn::Moments{as_tensor(mean, "mean"), as_tensor(variance, "var")};
        return nn::batch_norm(x, moments, optional_weight(weight), optional_bias(bias),
                              as_double(eps, "eps"));
      },
      "mean"_a = nb::none(), "var"_a = nb::none(), "weight"_a = nb::none(), "bias"_a = nb::none(),
      nb::kw_only(), "eps"_a = 1e-5, "Without `mean` and `var`, it takes those of the batch.");
}

template <auto Loss>
void bind_class_loss(nb::module_& module, const char* name) {
  define(
      module, name,
      +[](const Tensor& x, Any target, Any weight, Any ignored, Any reduction, Any smoothing) {
        return Loss(x, as_tensor(target, "target"),
                    {as_reduction(reduction), optional_weight(weight),
                     as_integer(ignored, "ignore_index"), as_double(smoothing, "label_smoothing")});
      },
      "target"_a, "weight"_a = nb::none(), nb::kw_only(), "ignore_index"_a = -100,
      "reduction"_a = "mean", "label_smoothing"_a = 0.0);
}

template <auto Loss>
void bind_pair_loss(nb::module_& module, const char* name) {
  define(
      module, name,
      +[](const Tensor& x, Any target, Any reduction) {
        return Loss(x, as_tensor(target, "target"), as_reduction(reduction));
      },
      "target"_a, nb::kw_only(), "reduction"_a = "mean");
}

void bind_losses(nb::module_& module) {
  bind_class_loss<nn::cross_entropy>(module, "cross_entropy");
  bind_class_loss<nn::nll_loss>(module, "nll_loss");
  bind_pair_loss<nn::mse_loss>(module, "mse_loss");
  bind_pair_loss<nn::l1_loss>(module, "l1_loss");
  define(
      module, "huber_loss",
      +[](const Tensor& x, Any target, Any reduction, Any delta) {
        return nn::huber_loss(x, as_tensor(target, "target"), as_reduction(reduction),
                              as_double(delta, "delta"));
      },
      "target"_a, nb::kw_only(), "reduction"_a = "mean", "delta"_a = 1.0);
  define(
      module, "binary_cross_entropy_with_logits",
      +[](const Tensor& x, Any target, Any weight, Any reduction, Any positive_weight) {
        return nn::binary_cross_entropy_with_logits(
            x, as_tensor(target, "target"), as_reduction(reduction), optional_weight(weight),
            as_optional_tensor(positive_weight, "pos_weight"));
      },
      "target"_a, "weight"_a = nb::none(), nb::kw_only(), "reduction"_a = "mean",
      "pos_weight"_a = nb::none());
}

}  // namespace

Shape as_sizes(Any value, int rank, std::string_view what) {
  const Shape sizes = as_shape(value, what);
  if (sizes.size() == 1) return Shape::filled(rank, sizes[0]);
  if (sizes.size() != rank) refuse("{} must have {} entries, not {}", what, rank, sizes.size());
  return sizes;
}

nn::ConvOptions as_conv_options(Any stride, Any padding, Any dilation, Any groups) {
  nn::ConvOptions options{.stride = as_shape(stride, "stride"),
                          .dilation = as_shape(dilation, "dilation"),
                          .groups = as_integer(groups, "groups")};
  if (nb::isinstance<nb::str>(padding)) {
    const std::string name = as_string(padding, "padding");
    options.same = name == "same";
    if (!options.same && name != "valid") refuse(R"(padding cannot be "{}")", name);
  } else {
    options.padding = as_shape(padding, "padding");
  }
  return options;
}

std::optional<double> as_optional_double(Any value, std::string_view what) {
  return value.is_none() ? std::nullopt : std::optional(as_double(value, what));
}

void bind_nn_functions(nb::module_& module) {
  bind_layer_functions(module);
  bind_windows<1>(module);
  bind_windows<2>(module);
  bind_windows<3>(module);
  bind_norms(module);
  bind_losses(module);
  define(
      module, "elu",
      +[](const Tensor& x, Any alpha) { return nn::elu(x, as_double(alpha, "alpha")); },
      "alpha"_a = 1.0);
  define(
      module, "gelu",
      +[](const Tensor& x, Any approximate) {
        const std::string name = as_string(approximate, "approximate");
        if (name != "none" && name != "tanh") refuse(R"(approximate cannot be "{}")", name);
        return name == "tanh" ? gelu_tanh(x) : gelu(x);
      },
      "approximate"_a = "none");
  define(
      module, "leaky_relu",
      +[](const Tensor& x, Any slope) { return leaky_relu(x, as_double(slope, "negative_slope")); },
      "negative_slope"_a = 0.01);
  define(module, "silu", silu);
  define(module, "hardswish", hard_swish);
  define(module, "softplus", nn::softplus);
  define(module, "logsigmoid", nn::log_sigmoid);
  define(module, "hardsigmoid", nn::hard_sigmoid);
  define(module, "mish", nn::mish);
}

}  // namespace tercel::python
