#include "formats/onnx/import.h"

#include "formats/onnx/declarations.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/graphs.h"
#include "formats/onnx/nodes.h"

namespace tercel::onnx {

bool recognizes(std::string_view bytes) {
  // Writers put the IR version first. Its tag is a control character, so no text begins with it.
  const Message model(bytes);
  const bool begins_with_version = bytes.size() > 1 && bytes[0] == '\x08' && bytes[1] != '\0';
  if (model.is_cut_short()) return begins_with_version;
  return model.reaches(field::model::ir_version) && model.reaches(field::model::graph);
}

Program import_model(Source& source, const LoadOptions& options) {
  const Message model(source.bytes());
  if (model.is_cut_short()) fail_as_truncated(source);
  const Functions functions(model, options);
  expect_known_operators(model.message(field::model::graph), functions);
  Program program = read_graphs(model, functions, source);
  program.metadata = read_metadata(model);
  return program;
}

}  // namespace tercel::onnx
