#include "formats/tflite/builtins.h"

// Or its parser of numbers, which is never called here, would need the compiled library.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/fail.h"
#include "formats/tflite/fields.h"

namespace tercel::tflite {
namespace {

// In the order of their codes.
// clang-format off
constexpr auto builtin_names = std::to_array<std::string_view>({
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE",
    "DEQUANTIZE", "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP",
    "L2_NORMALIZATION", "L2_POOL_2D", "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION",
    "LSTM", "MAX_POOL_2D", "MUL", "RELU", "RELU_N1_TO_1", "RELU6", "RESHAPE", "RESIZE_BILINEAR",
    "RNN", "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH", "CONCAT_EMBEDDINGS", "SKIP_GRAM", "CALL",
    "CUSTOM", "EMBEDDING_LOOKUP_SPARSE", "PAD", "UNIDIRECTIONAL_SEQUENCE_RNN", "GATHER",
    "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND", "TRANSPOSE", "MEAN", "SUB", "DIV", "SQUEEZE",
    "UNIDIRECTIONAL_SEQUENCE_LSTM", "STRIDED_SLICE", "BIDIRECTIONAL_SEQUENCE_RNN", "EXP", "TOPK_V2",
    "SPLIT", "LOG_SOFTMAX", "DELEGATE", "BIDIRECTIONAL_SEQUENCE_LSTM", "CAST", "PRELU", "MAXIMUM",
    "ARG_MAX", "MINIMUM", "LESS", "NEG", "PADV2", "GREATER", "GREATER_EQUAL", "LESS_EQUAL",
    "SELECT", "SLICE", "SIN", "TRANSPOSE_CONV", "SPARSE_TO_DENSE", "TILE", "EXPAND_DIMS", "EQUAL",
    "NOT_EQUAL", "LOG", "SUM", "SQRT", "RSQRT", "SHAPE", "POW", "ARG_MIN", "FAKE_QUANT",
    "REDUCE_PROD", "REDUCE_MAX", "PACK", "LOGICAL_OR", "ONE_HOT", "LOGICAL_AND", "LOGICAL_NOT",
    "UNPACK", "REDUCE_MIN", "FLOOR_DIV", "REDUCE_ANY", "SQUARE", "ZEROS_LIKE", "FILL", "FLOOR_MOD",
    "RANGE", "RESIZE_NEAREST_NEIGHBOR", "LEAKY_RELU", "SQUARED_DIFFERENCE", "MIRROR_PAD", "ABS",
    "SPLIT_V", "UNIQUE", "CEIL", "REVERSE_V2", "ADD_N", "GATHER_ND", "COS", "WHERE", "RANK", "ELU",
    "REVERSE_SEQUENCE", "MATRIX_DIAG", "QUANTIZE", "MATRIX_SET_DIAG", "ROUND", "HARD_SWISH", "IF",
    "WHILE", "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "SCATTER_ND", "SELECT_V2",
    "DENSIFY", "SEGMENT_SUM", "BATCH_MATMUL", "PLACEHOLDER_FOR_GREATER_OP_CODES", "CUMSUM",
    "CALL_ONCE", "BROADCAST_TO", "RFFT2D", "CONV_3D", "IMAG", "REAL", "COMPLEX_ABS", "HASHTABLE",
    "HASHTABLE_FIND", "HASHTABLE_IMPORT", "HASHTABLE_SIZE", "REDUCE_ALL", "CONV_3D_TRANSPOSE",
    "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "BROADCAST_ARGS", "RANDOM_STANDARD_NORMAL",
    "BUCKETIZE", "RANDOM_UNIFORM", "MULTINOMIAL", "GELU", "DYNAMIC_UPDATE_SLICE", "RELU_0_TO_1",
    "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_SUM", "ATAN2",
    "UNSORTED_SEGMENT_MIN", "SIGN", "BITCAST", "BITWISE_XOR", "RIGHT_SHIFT", "STABLEHLO_LOGISTIC",
    "STABLEHLO_ADD", "STABLEHLO_DIVIDE", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM",
    "STABLEHLO_RESHAPE", "STABLEHLO_CLAMP", "STABLEHLO_CONCATENATE", "STABLEHLO_BROADCAST_IN_DIM",
    "STABLEHLO_CONVOLUTION", "STABLEHLO_SLICE", "STABLEHLO_CUSTOM_CALL", "STABLEHLO_REDUCE",
    "STABLEHLO_ABS", "STABLEHLO_AND", "STABLEHLO_COSINE", "STABLEHLO_EXPONENTIAL",
    "STABLEHLO_FLOOR", "STABLEHLO_LOG", "STABLEHLO_MINIMUM", "STABLEHLO_NEGATE", "STABLEHLO_OR",
    "STABLEHLO_POWER", "STABLEHLO_REMAINDER", "STABLEHLO_RSQRT", "STABLEHLO_SELECT",
    "STABLEHLO_SUBTRACT", "STABLEHLO_TANH", "STABLEHLO_SCATTER", "STABLEHLO_COMPARE",
    "STABLEHLO_CONVERT", "STABLEHLO_DYNAMIC_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE",
    "STABLEHLO_PAD", "STABLEHLO_IOTA", "STABLEHLO_DOT_GENERAL", "STABLEHLO_REDUCE_WINDOW",
    "STABLEHLO_SORT", "STABLEHLO_WHILE", "STABLEHLO_GATHER", "STABLEHLO_TRANSPOSE", "DILATE",
    "STABLEHLO_RNG_BIT_GENERATOR", "REDUCE_WINDOW", "STABLEHLO_COMPOSITE", "STABLEHLO_SHIFT_LEFT",
    "STABLEHLO_CBRT", "STABLEHLO_CASE",
});
// clang-format on

enum class Type : uint8_t { byte, integer, real, integers, reals, text, longs };
using enum Type;

/// A field of a table of options. Those without a name are skipped.
struct Field {
  std::string_view name;
  Type type = integer;
  int fallback = 0;
};

/// Each operator's fields, in the order of their numbers.
std::map<std::string_view, std::vector<Field>> make_layouts() {
  constexpr Field padding{"padding", byte};
  constexpr Field activation{"activation", byte};
  constexpr Field asymmetric{"asymmetric", byte};
  constexpr Field corners{"align_corners", byte};
  constexpr Field centers{"half_pixel_centers", byte};
  constexpr Field stride_w{"stride_w"};
  constexpr Field stride_h{"stride_h"};
  constexpr Field dilation_w{"dilation_w", integer, 1};
  constexpr Field dilation_h{"dilation_h", integer, 1};
  constexpr Field cell_clip{"cell_clip", real};
  constexpr Field projection_clip{"projection_clip", real};

  std::map<std::string_view, std::vector<Field>> layouts;
  const auto add = [&](std::initializer_list<std::string_view> operations,
                       std::initializer_list<Field> fields) {
    for (const std::string_view operation : operations) layouts[operation] = fields;
  };
  // clang-format off
  add({"ADD", "SUB", "MUL", "DIV", "L2_NORMALIZATION"}, {activation});
  add({"AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"},
      {padding, stride_w, stride_h, {"size_w"}, {"size_h"}, activation});
  add({"BATCH_MATMUL"}, {{"transpose_a", byte}, {"transpose_b", byte}, asymmetric});
  add({"BIDIRECTIONAL_SEQUENCE_LSTM"},
      {activation, cell_clip, projection_clip, {"merge_outputs", byte}, {"time_major", byte, 1}});
  add({"BUCKETIZE"}, {{"boundaries", reals}});
  add({"CALL_ONCE"}, {{"subgraph"}});
  add({"CONCATENATION"}, {{"axis"}, activation});
  add({"CONV_2D"}, {padding, stride_w, stride_h, activation, dilation_w, dilation_h});
  add({"CONV_3D", "CONV_3D_TRANSPOSE"}, {padding, {"stride_d"}, stride_w, stride_h, activation,
                                         {"dilation_d", integer, 1}, dilation_w, dilation_h});
  add({"CUMSUM"}, {{"exclusive", byte}, {"reverse", byte}});
  add({"DEPTH_TO_SPACE", "SPACE_TO_DEPTH"}, {{"block_size"}});
  add({"DEPTHWISE_CONV_2D"}, {padding, stride_w, stride_h, {}, activation, dilation_w, dilation_h});
  add({"FAKE_QUANT"}, {{"min", real}, {"max", real}, {"bits"}, {"narrow_range", byte}});
  add({"FULLY_CONNECTED"}, {activation, {"shuffled", byte}, {"keep_dims", byte}, asymmetric});
  add({"GATHER"}, {{"axis"}, {"batch_dims"}});
  add({"GELU"}, {{"approximate", byte}});
  add({"IF"}, {{"then_subgraph"}, {"else_subgraph"}});
  add({"LEAKY_RELU"}, {{"alpha", real}});
  add({"LOCAL_RESPONSE_NORMALIZATION"}, {{"radius"}, {"bias", real}, {"alpha", real}, {"beta", real}});
  add({"MEAN", "SUM", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"},
      {{"keep_dims", byte}});
  add({"MIRROR_PAD"}, {{"symmetric", byte}});
  add({"ONE_HOT"}, {{"axis"}});
  add({"PACK", "UNPACK"}, {{}, {"axis"}});
  add({"RESHAPE"}, {{"new_shape", integers}});
  add({"RESIZE_BILINEAR"}, {{}, {}, corners, centers});
  add({"RESIZE_NEAREST_NEIGHBOR"}, {corners, centers});
  add({"REVERSE_SEQUENCE"}, {{"time_axis"}, {"batch_axis"}});
  add({"SOFTMAX"}, {{"beta", real}});
  add({"SQUEEZE"}, {{"axes", integers}});
  add({"STABLEHLO_COMPOSITE"}, {{"name", text}, {"subgraph"}});
  add({"STABLEHLO_PAD"}, {{"before", longs}, {"after", longs}, {"between", longs}});
  add({"STRIDED_SLICE"}, {{"begin_mask"}, {"end_mask"}, {"ellipsis_mask"}, {"new_axis_mask"},
                          {"shrink_mask"}, {"offset", byte}});
  add({"TRANSPOSE_CONV"}, {padding, stride_w, stride_h, activation});
  add({"UNIDIRECTIONAL_SEQUENCE_LSTM"}, {activation, cell_clip, projection_clip, {"time_major", byte}});
  add({"UNIDIRECTIONAL_SEQUENCE_RNN"}, {{"time_major", byte}, activation});
  add({"VAR_HANDLE"}, {{"container", text}, {"name", text}});
  add({"WHILE"}, {{"condition_subgraph"}, {"body_subgraph"}});
  // clang-format on
  return layouts;
}

Attribute read_field(const Table& options, int number, const Field& field) {
  switch (field.type) {
    case byte: return int64_t{options.number<uint8_t>(number, field.fallback)};
    case integer: return int64_t{options.number<int32_t>(number, field.fallback)};
    case real: return options.number<float>(number);
    case integers: return options.list<int32_t>(number);
    case longs: return options.list<int64_t>(number);
    case reals: return options.list<float, float>(number);
    case text: break;
  }
  return std::string(options.text(number));
}

/// The numbers and strings of a FlexBuffers map. Other bytes are kept as they are.
Options read_custom_options(std::string_view text) {
  const std::vector<uint8_t> bytes(text.begin(), text.end());  // aligned
  std::vector<uint8_t> verified;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &verified) ||
      !flexbuffers::GetRoot(bytes).IsMap()) {
    return {{"bytes", std::string(text)}};
  }
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  Options options;
  size_t copied = 0;
  for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    const std::string_view key = map.Keys()[i].AsKey();
    copied += key.size() + (value.IsString() ? value.AsString().size() : 0);
    if (copied > 8 * text.size()) fail(ErrorCode::invalid_model, "its options overlap");
    // Converters write a scale of 10 as an integer.
    if (value.IsFloat() || key.ends_with("_scale") || key.ends_with("_threshold")) {
      options.emplace_back(key, value.AsFloat());
    } else if (value.IsIntOrUint() || value.IsBool()) {
      options.emplace_back(key, value.AsInt64());
    } else if (value.IsString()) {
      options.emplace_back(key, value.AsString().str());
    }
  }
  return options;
}

}  // namespace

std::string operation_of(const Table& code) {
  const int64_t number = std::max<int64_t>(code.number<int8_t>(field::code::short_builtin),
                                           code.number<int32_t>(field::code::builtin));
  if (number < 0 || number >= std::ssize(builtin_names)) return fmt::format("builtin {}", number);
  const std::string_view name = builtin_names.at(number);
  return std::string(name == "CUSTOM" ? code.text(field::code::custom) : name);
}

Options read_options(const Table& node, std::string_view operation) {
  static const auto layouts = make_layouts();
  const auto layout = layouts.find(operation);
  if (layout == layouts.end()) {
    const std::string_view custom = node.text(field::node::custom_options);
    return custom.empty() ? Options() : read_custom_options(custom);
  }
  Table table = node.table(field::node::options);
  if (!table) table = node.table(field::node::later_options);
  Options options;
  for (int number = 0; const Field& field : layout->second) {
    if (!field.name.empty()) options.emplace_back(field.name, read_field(table, number, field));
    ++number;
  }
  return options;
}

}  // namespace tercel::tflite
