#include <algorithm>
#include <ostream>

#include "core/fail.h"
#include "core/minute.h"
#include "core/shapes.h"
#include "core/text.h"
#include "graph/dot.h"
#include "graph/labels.h"
#include "tensor/devices.h"
#include "tensor/walk.h"
#include "tercel/creation.h"
#include "tercel/evaluate.h"

namespace tercel {
namespace {

constexpr int64_t most_elements_shown = 1000;
constexpr int64_t shown_at_each_end = 3;
constexpr std::string_view opening = "tensor(";

std::string element_text(const Array& array, int64_t index) {
  const DType dtype = array.dtype();
  const Array one = Array::borrow(dtype, {}, array.data() + index * size_of(dtype));
  if (dtype == DType::string) return fmt::format("{:?}", printable(one.to_strings()[0]));
  if (dtype == DType::boolean) return one.values<bool>()[0] ? "true" : "false";
  if (dtype == DType::u64) return std::to_string(one.values<uint64_t>()[0]);
  if (is_integer(dtype) || is_minute_integer(dtype)) return std::to_string(one.to_integers()[0]);
  return fmt::format("{:.6g}", one.to_doubles()[0]);
}

/// Lays out an array as NumPy does. The first pass finds the width of a column.
class Printer {
 public:
  explicit Printer(const Array& array) : array_(array), strides_(row_major_strides(array.shape())) {
    print(0, 0);
    text_.clear();
    print(0, 0);
  }

  const std::string& text() const { return text_; }

 private:
  void print(int axis, int64_t offset) {
    const int rank = array_.rank();
    if (axis == rank) {
      const std::string element = element_text(array_, offset);
      if (rank > 1) width_ = std::max(width_, element.size());
      text_ += fmt::format("{:>{}}", element, width_);
      return;
    }
    const std::string separator = axis + 1 == rank
                                      ? ", "
                                      : "," + std::string(rank - axis - 1, '\n') +
                                            std::string(opening.size() + axis + 1, ' ');
    const int64_t extent = array_.shape()[axis];
    const bool skips = array_.size() > most_elements_shown && extent > 2 * shown_at_each_end;
    text_ += '[';
    for (int64_t index = 0; index < extent; ++index) {
      if (index > 0) text_ += separator;
      if (skips && index == shown_at_each_end) {
        text_ += "..." + separator;
        index = extent - shown_at_each_end;
      }
      print(axis + 1, offset + index * strides_[axis]);
    }
    text_ += ']';
  }

  const Array& array_;
  Strides strides_;
  std::string text_;
  size_t width_ = 1;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor) return "no tensor";
  const bool is_unbound = life_of(tensor).unbound;
  const std::string elements = is_unbound           ? "..."
                               : tensor.size() == 0 ? "[]"
                                                    : Printer(elements_of(tensor).on_host()).text();
  const bool shows_shape = !is_unbound && tensor.size() > 0 && tensor.size() <= most_elements_shown;
  return fmt::format(
      "{}{}{}, dtype={}{})", opening, elements,
      shows_shape ? "" : ", shape=" + to_string(tensor.shape()), tensor.dtype(),
      life_of(tensor).device == 0 ? "" : fmt::format(", device={:?}", device_of(tensor)));
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

std::string plot_graph(std::span<const Tensor> tensors, std::span<const std::string> names) {
  require(names.size() <= tensors.size(), "there are {} names for {} tensors", names.size(),
          tensors.size());
  const Walk walk(tensors, [](const Tensor& /*x*/, uint64_t /*limit*/) { return true; });
  std::vector<std::string> titles(walk.size());
  std::vector<bool> is_root(walk.size());
  for (size_t index = 0; index < tensors.size(); ++index) {
    const int root = walk.roots()[index];
    is_root[root] = true;
    if (index < names.size()) titles[root] += (titles[root].empty() ? "" : ", ") + names[index];
  }
  DotWriter dot;
  for (int position = 0; position < walk.size(); ++position) {
    using enum DotWriter::Role;
    const Tensor& x = walk.tensor(position);
    std::string name(operation_name(x));
    if (const auto* leaf = as<kind::Constant>(x); leaf != nullptr && x.size() == 1) {
      name = element_text(leaf->weight->load(), 0);
    } else if (is_move(x)) {
      name = fmt::format("to {}", device_of(x));
    } else if (life_of(x).detached) {
      name = "detach";
    } else if (is<kind::Input>(x)) {
      name = life_of(x).unbound ? "placeholder" : "tensor";
    }
    const bool is_leaf = walk.operands(position).empty();
    dot.box(is_root[position] ? output
            : is_leaf         ? input
                              : operation,
            {titles[position], name, type_label(x)});
    for (const int operand : walk.operands(position)) dot.arrow(operand, position);
  }
  return dot.finish();
}

}  // namespace tercel
