#include "backends/gpu/kernels/layers.h"

#include "backends/gpu/kernels/layers/lowerings.h"

namespace tercel::gpu {

Lowering layer_lowering(const Tensor& x) {
  if (is<kind::MatMul, kind::QuantizedMatMul>(x)) return lower_matmul;
  if (is<kind::BlockMatMul>(x) && suits_block_matmul(x)) return lower_block_matmul;
  if (as_conv(x) != nullptr) return lower_conv;
  if (is<kind::Pool>(x)) return lower_pool;
  if (is<kind::Unpool>(x)) return lower_unpool;
  if (is<kind::Attention>(x) && suits_attention(x)) return lower_attention;
  if (is<kind::Lstm, kind::Gru>(x) && !is_narrow_float(x.dtype())) return lower_recurrent;
  return nullptr;
}

bool layer_takes_tail(const Tensor& x) {
  return is_matmul(x) || as_conv(x) != nullptr || is<kind::Pool, kind::Unpool, kind::Attention>(x);
}

}  // namespace tercel::gpu
