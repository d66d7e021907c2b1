#include "nn.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

nn::Placement as_placement(Any device, Any dtype) {
  return {as_optional_dtype(dtype).value_or(DType::f32), as_device(device)};
}

/// Binds a layer, whose constructor takes a device and a type after these arguments.
template <class Layer, class Construct, class... Arguments>
auto bind_layer(nb::module_& module, const char* name, Construct construct,
                const Arguments&... arguments) {
  return nb::class_<Layer, nn::Module>(module, name)
      .def("__init__", construct, arguments..., nb::kw_only(), "device"_a = nb::none(),
           "dtype"_a = nb::none());
}

/// The same layer, as a class for each number of spatial axes.
template <class Layer, int Rank>
struct OfRank : Layer {
  using Layer::Layer;
};

template <int Rank>
void bind_convolutions(nb::module_& module) {
  using Conv = OfRank<nn::Conv, Rank>;
  using Transposed = OfRank<nn::ConvTranspose, Rank>;
  bind_layer<Conv>(
      module, fmt::format("Conv{}d", Rank).c_str(),
      [](Conv* self, Any inputs, Any outputs, Any size, Any stride, Any padding, Any dilation,
         Any groups, Any bias, Any device, Any dtype) {
        new (self) Conv(as_integer(inputs, "in_channels"), as_integer(outputs, "out_channels"),
                        as_sizes(size, Rank, "kernel_size"),
                        as_conv_options(stride, padding, dilation, groups), as_bool(bias, "bias"),
                        as_placement(device, dtype));
      },
      "in_channels"_a, "out_channels"_a, "kernel_size"_a, "stride"_a = 1, "padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1, "bias"_a = true);
  bind_layer<Transposed>(
      module, fmt::format("ConvTranspose{}d", Rank).c_str(),
      [](Transposed* self, Any inputs, Any outputs, Any size, Any stride, Any padding,
         Any output_padding, Any groups, Any bias, Any dilation, Any device, Any dtype) {
        nn::ConvOptions options = as_conv_options(stride, padding, dilation, groups);
        options.output_padding = as_shape(output_padding, "output_padding");
        new (self)
            Transposed(as_integer(inputs, "in_channels"), as_integer(outputs, "out_channels"),
                       as_sizes(size, Rank, "kernel_size"), options, as_bool(bias, "bias"),
                       as_placement(device, dtype));
      },
      "in_channels"_a, "out_channels"_a, "kernel_size"_a, "stride"_a = 1, "padding"_a = 0,
      "output_padding"_a = 0, "groups"_a = 1, "bias"_a = true, "dilation"_a = 1);
}

nn::NormOptions as_norm_options(Any eps, Any affine) {
  const bool is_affine = as_bool(affine, "affine");
  return {as_optional_double(eps, "eps"), is_affine, is_affine};
}

void bind_norms(nb::module_& module) {
  bind_layer<nn::LayerNorm>(
      module, "LayerNorm",
      [](nn::LayerNorm* self, Any shape, Any eps, Any affine, Any bias, Any device, Any dtype) {
        nn::NormOptions options = as_norm_options(eps, affine);
        options.bias &= as_bool(bias, "bias");
        new (self) nn::LayerNorm(as_shape(shape, "normalized_shape"), options,
                                 as_placement(device, dtype));
      },
      "normalized_shape"_a, "eps"_a = 1e-5, "elementwise_affine"_a = true, "bias"_a = true);
  bind_layer<nn::RMSNorm>(
      module, "RMSNorm",
      [](nn::RMSNorm* self, Any shape, Any eps, Any affine, Any device, Any dtype) {
        new (self) nn::RMSNorm(as_shape(shape, "normalized_shape"), as_norm_options(eps, affine),
                               as_placement(device, dtype));
      },
      "normalized_shape"_a, "eps"_a = nb::none(), "elementwise_affine"_a = true);
  bind_layer<nn::GroupNorm>(
      module, "GroupNorm",
      [](nn::GroupNorm* self, Any groups, Any channels, Any eps, Any affine, Any device,
         Any dtype) {
        new (self)
            nn::GroupNorm(as_integer(groups, "num_groups"), as_integer(channels, "num_channels"),
                          as_norm_options(eps, affine), as_placement(device, dtype));
      },
      "num_groups"_a, "num_channels"_a, "eps"_a = 1e-5, "affine"_a = true);
  bind_layer<nn::BatchNorm>(
      module, "BatchNorm",
      [](nn::BatchNorm* self, Any channels, Any eps, Any momentum, Any affine, Any device,
         Any dtype) {
        new (self) nn::BatchNorm(as_integer(channels, "num_features"), as_norm_options(eps, affine),
                                 as_double(momentum, "momentum"), as_placement(device, dtype));
      },
      "num_features"_a, "eps"_a = 1e-5, "momentum"_a = 0.1, "affine"_a = true);
}

nb::object attend(const nn::MultiHeadAttention& self, Any query, Any key, Any value, Any mask,
                  Any causal) {
  const Tensor queries = as_tensor(query, "query");
  const Tensor keys = key.is_none() ? queries : as_tensor(key, "key");
  const Tensor values = value.is_none() ? keys : as_tensor(value, "value");
  return to_python(self.attend(queries, keys, values, as_optional_tensor(mask, "mask"),
                               as_bool(causal, "is_causal")));
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_layer<nn::Linear>(
      module, "Linear",
      [](nn::Linear* self, Any inputs, Any outputs, Any bias, Any device, Any dtype) {
        new (self)
            nn::Linear(as_integer(inputs, "in_features"), as_integer(outputs, "out_features"),
                       as_bool(bias, "bias"), as_placement(device, dtype));
      },
      "in_features"_a, "out_features"_a, "bias"_a = true);
  bind_convolutions<1>(module);
  bind_convolutions<2>(module);
  bind_convolutions<3>(module);
  bind_norms(module);
  bind_layer<nn::Embedding>(
      module, "Embedding",
      [](nn::Embedding* self, Any count, Any features, Any padding, Any device, Any dtype) {
        new (self) nn::Embedding(
            as_integer(count, "num_embeddings"), as_integer(features, "embedding_dim"),
            as_optional_integer(padding, "padding_idx"), as_placement(device, dtype));
      },
      "num_embeddings"_a, "embedding_dim"_a, "padding_idx"_a = nb::none());
  bind_layer<nn::MultiHeadAttention>(
      module, "MultiHeadAttention",
      [](nn::MultiHeadAttention* self, Any features, Any heads, Any dropout, Any bias, Any device,
         Any dtype) {
        new (self) nn::MultiHeadAttention(
            as_integer(features, "embed_dim"), as_integer(heads, "num_heads"),
            as_double(dropout, "dropout"), as_bool(bias, "bias"), as_placement(device, dtype));
      },
      "embed_dim"_a, "num_heads"_a, "dropout"_a = 0.0, "bias"_a = true)
      .def(
          "forward", attend, "query"_a, "key"_a = nb::none(), "value"_a = nb::none(), nb::kw_only(),
          "mask"_a = nb::none(), "is_causal"_a = false,
          "Over [batch, positions, features]. A boolean mask is true where a query may see a key.");
  nb::class_<nn::Dropout, nn::Module>(module, "Dropout")
      .def(
          "__init__",
          [](nn::Dropout* self, Any ratio) { new (self) nn::Dropout(as_double(ratio, "p")); },
          "p"_a = 0.5);
}

}  // namespace tercel::python
