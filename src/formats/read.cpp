#include "formats/read.h"

#include <set>

#include "core/fail.h"
#include "formats/onnx/import.h"
#include "formats/other_files.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;

fs::path model_in_folder(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.ends_with(".onnx") && !name.starts_with('.')) names.insert(name);
  }
  require(!error, "cannot read {}: {}", folder.string(), error.message());
  require(!names.empty(), "{} is a folder with no model in it: no file there ends in .onnx",
          folder.string());
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ", ") + name;
  require(names.size() == 1, "{} is a folder with {} models in it; name one of them: {}",
          folder.string(), names.size(), list);
  return folder / *names.begin();
}

Program import_any(Source& source, const LoadOptions& options) {
  if (!onnx::recognizes(source.bytes())) {
    fail(ErrorCode::invalid_model, "{} is not an ONNX model: it is {}", source.name(),
         describe_file(source.bytes()));
  }
  Program program = onnx::import_model(source, options);
  source.expect_unchanged();
  return program;
}

}  // namespace

Program read_program(const fs::path& path, const LoadOptions& options) {
  std::error_code reported_on_opening;
  Source source(fs::is_directory(path, reported_on_opening) ? model_in_folder(path) : path);
  return import_any(source, options);
}

Program read_program(std::span<const std::byte> bytes, const LoadOptions& options) {
  Source source(bytes);
  return import_any(source, options);
}

}  // namespace tercel
