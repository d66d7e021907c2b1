#include "backends/cpu/kernels/block_packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/folding.h"
#include "backends/cpu/split.h"
#include "passes/match.h"

namespace tercel::cpu {
namespace {

/// For each of four bytes, and each of its values, what it puts into a word of a record.
using Spread = std::array<std::array<uint32_t, 256>, 4>;

Spread spread_of(int bits) {
  Spread spread{};
  for (int index = 0; index < 32 / bits; ++index) {
    for (uint32_t value = 0; value < 256; ++value) {
      const uint32_t code = value >> (index * bits % 8) & ((1U << bits) - 1);
      spread[index * bits / 8][value] |= code << code_position(bits, index);
    }
  }
  return spread;
}

void write_records(const Tensor& layer, const BlockFormat& format, const Routines& routines,
                   std::byte* packed, int threads) {
  const Array codes = value_of(input_of(layer, 1), routines, threads);
  const Array scales = value_of(input_of(layer, 2), routines, threads);
  const Tensor& zero_points = input_of(layer, 3);
  const Array zeros =
      value_of(format.zero_bytes == 1 ? input_of(zero_points) : zero_points, routines, threads);
  const Spread spread = spread_of(format.bits);
  const int64_t columns = codes.shape()[0];
  const int64_t blocks = codes.shape()[1];
  const int64_t width = routines.panel_width;

  parallel_for(threads, ceil_div(columns, width), [&](int64_t panel, int) {
    for (int64_t block = 0; block < blocks; ++block) {
      std::byte* record = packed + (panel * blocks + block) * format.record_bytes;
      std::fill_n(record, format.record_bytes, std::byte{0});
      auto* words = reinterpret_cast<uint32_t*>(record);
      std::byte* scale_row = record + format.words() * width * 4;
      for (int64_t i = 0; i < std::min(width, columns - panel * width); ++i) {
        const int64_t source = (panel * width + i) * blocks + block;
        const auto* bytes = reinterpret_cast<uint8_t*>(codes.data()) + source * format.words() * 4;
        for (int64_t word = 0; word < format.words(); ++word, bytes += 4) {
          words[word * width + i] =
              spread[0][bytes[0]] | spread[1][bytes[1]] | spread[2][bytes[2]] | spread[3][bytes[3]];
        }
        std::memcpy(scale_row + i * 4, scales.data() + source * 4, 4);
        std::copy_n(zeros.data() + source * format.zero_bytes, format.zero_bytes,
                    scale_row + width * 4 + i * format.zero_bytes);
      }
    }
  });
}

}  // namespace

BlockFormat block_format(const Tensor& layer, const Routines& routines) {
  const kind::BlockMatMul& attributes = *as<kind::BlockMatMul>(layer);
  const Tensor& zeros = input_of(layer, 3);
  const std::optional<double> common =
      scalar_value(is<kind::Broadcast>(zeros) ? input_of(zeros) : zeros);
  const bool are_bytes = is<kind::Cast>(zeros) && !as<kind::Cast>(zeros)->keeps_bits &&
                         input_of(zeros).dtype() == DType::u8;
  const int64_t zero_bytes = common ? 0 : are_bytes ? 1 : 4;
  const int64_t column_bytes = attributes.block * attributes.bits / 8 + 4 + zero_bytes;
  return {attributes.bits, attributes.block, zero_bytes, static_cast<float>(common.value_or(0)),
          round_up(routines.panel_width * column_bytes, routines.lanes * 4)};
}

View pack_blocks(PlanBuilder& builder, const Tensor& layer, const BlockFormat& format) {
  const Routines& routines = builder.routines();
  const Tensor& codes = input_of(layer, 1);
  const int64_t bytes =
      ceil_div(codes.extent(0), routines.panel_width) * codes.extent(1) * format.record_bytes;
  return builder.derived(
      DType::u8, Layout::row_major({bytes}),
      {fingerprint_of(identity_of(codes), identity_of(input_of(layer, 2)),
                      identity_of(input_of(layer, 3)), format.bits, routines.panel_width),
       bytes, [layer, format, &routines](std::byte* packed, int threads) {
         write_records(layer, format, routines, packed, threads);
       }});
}

}  // namespace tercel::cpu
