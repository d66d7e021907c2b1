#include "formats/importers.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/onnx/import.h"
#include "formats/openvino/import.h"
#include "formats/pytorch/import.h"
#include "formats/tensorflow/import.h"
#include "formats/tflite/import.h"

namespace tercel {
namespace {

constexpr auto table = std::to_array<Importer>({
    {.encoding = Encoding::openvino,
     .title = "OpenVINO",
     .endings = {".xml"},
     .recognizes = openvino::recognizes,
     .import_model = openvino::import_model,
     .operators = openvino::operators,
     .takes_companions = true},
    {.encoding = Encoding::pytorch,
     .title = "PyTorch",
     .endings = {".pt2", ".pt"},
     .recognizes = pytorch::recognizes,
     .import_model = pytorch::import_model,
     .operators = pytorch::operators,
     .has_signatures = true},
    {.encoding = Encoding::tflite,
     .title = "TFLite",
     .endings = {".tflite"},
     .recognizes = tflite::recognizes,
     .import_model = tflite::import_model,
     .operators = tflite::operators,
     .has_signatures = true},
    {.encoding = Encoding::tensorflow,
     .title = "TensorFlow",
     .endings = {".pb"},
     .recognizes = tensorflow::recognizes,
     .import_model = tensorflow::import_model,
     .operators = tensorflow::operators,
     .has_signatures = true,
     .takes_companions = true},
    {Encoding::onnx, "ONNX", {".onnx"}, onnx::recognizes, onnx::import_model, onnx::operators},
});

// In the order of Encoding.
constexpr auto names = std::to_array<std::string_view>(
    {"autodetect", "onnx", "openvino", "tflite", "tensorflow", "pytorch"});

}  // namespace

std::span<const Importer> importers() { return table; }

std::string_view name_of(Encoding encoding) { return names.at(static_cast<size_t>(encoding)); }

Encoding encoding_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  require(found != names.end(),
          "there is no encoding {:?}; there are onnx, openvino, tflite, tensorflow and pytorch",
          name);
  return static_cast<Encoding>(found - names.begin());
}

std::vector<OperatorInfo> operators_of(Encoding encoding) {
  const auto* found = std::ranges::find(table, encoding, &Importer::encoding);
  return found != table.end() ? found->operators() : std::vector<OperatorInfo>();
}

}  // namespace tercel
