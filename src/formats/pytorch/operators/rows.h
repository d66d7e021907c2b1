#pragma once

// The table of ATen operators, which serves both kinds of archive. Each file of operators ends in
// its rows.

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "program/lazy_value.h"

namespace tercel::pytorch {

class Arguments;

/// What an operator's result is. Views matter because a model may write through them.
enum class Gives : uint8_t {
  tensor,
  tensor_or_number,  ///< A number if no argument is a tensor.
  complex,
  complex_view,
  view,        ///< Of the first argument.
  dense_view,  ///< A view that is contiguous if that argument is, or a copy in another type.
  reshaped,    ///< A view if that argument is contiguous, and otherwise perhaps a copy.
  views,       ///< A list of them.
  number,
  measure,  ///< A number that depends on no element.
  measures,
  numbers,
  tensors,
  item,  ///< Of the list that is the first argument.
  list,  ///< Like that argument.
  pair,  ///< A tuple of tensors, as the next two are.
  triple,
  quadruple,
  check,  ///< Nothing, but it may refuse to go on.
};

/// 0 unless it is a tuple.
constexpr int tuple_size(Gives gives) {
  if (gives < Gives::pair || gives > Gives::quadruple) return 0;
  return 2 + static_cast<int>(gives) - static_cast<int>(Gives::pair);
}

struct Row {
  using One = Tensor (*)(const Arguments&);
  using Many = std::vector<Tensor> (*)(const Arguments&);
  using List = Sequence (*)(const Arguments&);

  /// Several may stand here, with spaces between. Such as "add_" and "view_copy" are implied.
  std::string_view names;
  /// Such as "self, dim:int, keepdim". The rows of a name are tried in order, and a parameter with
  /// a type must be given one of it: Tensor, complex, int (any number), bool, True, str,
  /// list, None (or nothing) or any. One without a type takes anything but complex numbers.
  /// Those after a "*" are given by name alone.
  std::string_view parameters;
  std::variant<One, Many, List> function;
  Gives gives = Gives::tensor;
};

using Rows = std::vector<Row>;

/// A row with its parameters taken apart.
struct Overload {
  struct Parameter {
    std::string_view name;
    std::string_view type;
  };

  Row row;
  std::vector<Parameter> parameters;
  size_t most_by_position = SIZE_MAX;

  /// The count of parameters, if there is none of that name.
  size_t position_of(std::string_view name) const;
};

/// By a name such as "add" or "torchvision.nms".
std::span<const Overload> overloads_of(std::string_view name);

Rows activation_rows();
Rows arithmetic_rows();
Rows attention_rows();
Rows complex_rows();
Rows convolution_rows();
Rows creation_rows();
Rows function_rows();
Rows indexing_rows();
Rows normalization_rows();
Rows pooling_rows();
Rows product_rows();
Rows python_rows();
Rows quantization_rows();
Rows rearrangement_rows();
Rows recurrent_rows();
Rows reduction_rows();
Rows resampling_rows();
Rows scatter_rows();
Rows sorting_rows();
Rows view_rows();

}  // namespace tercel::pytorch
