// An outline lists the nodes from the root on, each as a `Mark` and what that needs.

#include "tree.h"

#include <cmath>

#include "arrays.h"
#include "tercel/compile.h"

namespace tercel::python {
namespace {

enum class Mark : uint8_t {
  tensor,
  sequence,  ///< Then its type and its length.
  mapping,   ///< Then its type and its keys.
  other,     ///< Then its type, itself, and whether it is a negative float, as -0.0 equals 0.0.
};

class Builder {
 public:
  Builder(nb::handle outline, std::span<const Tensor> tensors)
      : token_(PySequence_Fast_ITEMS(outline.ptr())), tensors_(tensors) {}

  nb::object node() {
    const auto mark = static_cast<Mark>(nb::cast<int>(next()));
    if (mark == Mark::tensor) return to_python(tensors_[used_++]);
    const nb::handle type = next();
    const nb::handle detail = next();
    if (mark == Mark::sequence) return sequence(type, nb::cast<size_t>(detail));
    if (mark == Mark::mapping) return mapping(type, detail);
    next();
    return nb::borrow(detail);
  }

 private:
  nb::handle next() { return *token_++; }

  nb::object sequence(nb::handle type, size_t length) {
    nb::list items;
    while (items.size() < length) items.append(node());
    if (type.is(&PyList_Type)) return items;
    if (type.is(&PyTuple_Type)) return nb::tuple(items);
    return nb::hasattr(type, "_fields") ? type(*items) : type(items);
  }

  nb::object mapping(nb::handle type, nb::handle keys) {
    nb::object items = type();
    for (const nb::handle key : keys) items[key] = node();
    return items;
  }

  PyObject** token_;
  std::span<const Tensor> tensors_;
  size_t used_ = 0;
};

}  // namespace

Tree::Tree(nb::handle value, NumpyArrays arrays) : arrays_(arrays) { add(value, 0); }

void Tree::add(nb::handle value, int depth) {
  constexpr int deepest = 100;
  if (depth > deepest) refuse("containers are nested more than {} deep", deepest);
  const auto note = [&](Mark mark, const auto&... details) {
    outline.append(static_cast<int>(mark));
    (outline.append(details), ...);
  };
  PyObject* object = value.ptr();
  if (is_tensor(value) || is_parameter(value) ||
      (arrays_ == NumpyArrays::become_tensors && is_numpy_array(value))) {
    note(Mark::tensor);
    tensors.push_back(as_tensor(value, "an array"));
  } else if (is_list(value)) {
    const nb::tuple items(value);
    note(Mark::sequence, value.type(), items.size());
    for (const nb::handle item : items) add(item, depth + 1);
  } else if (PyDict_Check(object)) {
    const nb::tuple keys(value);
    note(Mark::mapping, value.type(), keys);
    for (const nb::handle key : keys) add(nb::object(value[key]), depth + 1);
  } else {
    note(Mark::other, value.type(), value,
         PyFloat_Check(object) && std::signbit(PyFloat_AS_DOUBLE(object)));
    if (!first_other_leaf && !value.is_none()) first_other_leaf = nb::borrow(value);
  }
}

void Tree::expect_only_tensors(std::string_view what) const {
  if (first_other_leaf) refuse_type(first_other_leaf, what, "tensors, or containers of them");
}

nb::object rebuild(nb::handle outline, std::span<const Tensor> tensors) {
  return Builder(outline, tensors).node();
}

}  // namespace tercel::python
