#include "formats/openvino/constants.h"

#include "core/fail.h"
#include "core/minute.h"
#include "core/shapes.h"
#include "formats/arguments.h"
#include "formats/openvino/text.h"
#include "formats/other_files.h"
#include "ops/casts.h"

namespace tercel::openvino {
namespace {

/// QLoRA's NormalFloat: sixteen quantiles of a normal distribution.
Tensor normal_floats(const Tensor& codes) {
  static const Tensor values = list_constant<float>(
      {-1, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
       0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1});
  return take(values, cast(codes, DType::i32), 0);
}

/// Old files give a constant's type and shape only on its port.
Shape shape_of(Element data, Element port) {
  if (!data.attribute("shape").empty())
    return Shape(parse_numbers<int64_t>(text_of(data, "shape")));
  Shape shape;
  for (const Element dim : port.children("dim")) {
    shape.push_back(parse_number<int64_t>(dim.child_value()));
  }
  return shape;
}

/// The .bin, or a stand-in that is never read if there are no constants.
const Source& find_weights(Element net, Source& model) {
  require(model.companions().size() <= 1, "it comes as an .xml and a .bin, not as {} files",
          model.companions().size() + 1);
  if (!model.companions().empty()) return *model.companions().front();
  if (!net.find_node([](Element layer) { return text_of(layer, "type") == "Const"; })) return model;
  require(model.path() != nullptr,
          "it is an .xml, whose weights are in a .bin; load a list of the two");
  const auto path = std::filesystem::path(*model.path()).replace_extension(".bin");
  std::error_code error;
  require(path != *model.path() && std::filesystem::exists(path, error),
          "its weights should be in {}, which is missing; put the .bin beside the .xml, or load a "
          "list of the two",
          path.string());
  return model.add_companion(path.filename().native());
}

}  // namespace

Constants::Constants(Element net, Source& model) : weights_(find_weights(net, model)) {
  if (weights_.bytes().starts_with(lfs_pointer_start)) {
    fail(ErrorCode::invalid_model, "{} is {}", weights_.name(), describe_file(weights_.bytes()));
  }
}

std::string_view Constants::bytes_at(int64_t offset, int64_t size) {
  const std::string_view bytes = weights_.bytes();
  if (offset < 0 || size < 0 || offset > std::ssize(bytes) - size) {
    fail(ErrorCode::invalid_model,
         "it takes {} bytes from offset {}, but {} has {}; is that a truncated download, or the "
         ".bin of another model?",
         size, offset, weights_.name(), bytes.size());
  }
  // Constants may overlap, so without this budget a small file could be copied without end.
  bytes_taken_ += size;
  if (bytes_taken_ > 8 * std::ssize(bytes) + (int64_t{64} << 20)) {
    fail(ErrorCode::unsupported, "the constants take the bytes of {} many times over",
         weights_.name());
  }
  return bytes.substr(offset, size);
}

Tensor Constants::decode(std::string_view type, const Shape& shape, int64_t offset, int64_t size) {
  if (lowercase(type) == "nf4") return normal_floats(decode("u4", shape, offset, size));
  const DType dtype = parse_dtype(type);
  if (element_count(shape) == 0) return constant(Array::zeros(dtype, shape));
  const std::string_view bytes = bytes_at(offset, size);
  if (!is_minute(dtype) || bits_of(dtype) == 8) return weights_.weight(dtype, shape, bytes);
  const Shape packed{ceil_div(element_count(shape), 8 / bits_of(dtype))};
  return ops::unpacked(weights_.weight(DType::u8, packed, bytes), dtype, shape);
}

Tensor Constants::read(Element layer) {
  const Element data = layer.child("data");
  const Element port = layer.child("output").child("port");
  const std::string_view type =
      data.attribute("element_type").as_string(port.attribute("precision").value());
  const Shape shape = shape_of(data, port);
  const int64_t offset = integer_of(data, "offset");
  const int64_t size = integer_of(data, "size");
  Tensor& known = known_[fmt::format("{} {} {} {}", offset, size, shape, type)];
  if (!known) known = decode(type, shape, offset, size);
  return known;
}

}  // namespace tercel::openvino
