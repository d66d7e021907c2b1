#include "plugins/lent_model.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/fail.h"
#include "formats/importers.h"
#include "formats/source.h"
#include "formats/tensorflow/bundle.h"
#include "formats/tflite/import.h"
#include "plugins/referred_files.h"

namespace tercel::plugins {
namespace {

namespace fs = std::filesystem;

std::string_view text_of(const Mapping& file) {
  return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
}

/// Names the files as their format's own tools do, since engines go by that.
std::vector<std::string> locations_of(const ModelOrigin& origin, const std::deque<Mapping>& files) {
  std::vector<std::string> locations(files.size());
  std::ranges::transform(origin.parts, locations.begin(), &ModelOrigin::Part::location);
  const Encoding encoding = origin.options.encoding;
  if (encoding == Encoding::tensorflow && is_saved_model(text_of(files[0]))) {
    locations[0] = "saved_model.pb";
    for (size_t i = 1, shard = 0; i < files.size(); ++i) {
      if (!locations[i].empty()) continue;
      locations[i] =
          tensorflow::is_bundle_index(text_of(files[i]))
              ? "variables/variables.index"
              : fmt::format("variables/variables.data-{:05}-of-{:05}", shard++, files.size() - 2);
    }
    return locations;
  }
  if (encoding == Encoding::openvino && files.size() == 2) locations[1] = "model.bin";
  const Importer& format = *std::ranges::find(importers(), encoding, &Importer::encoding);
  std::string name = fmt::format("model{}", format.endings[0]);
  const auto is_taken = [&](const fs::path& other) { return other.lexically_normal() == name; };
  while (std::ranges::any_of(locations, is_taken)) name.insert(0, "_");
  locations[0] = name;
  return locations;
}

}  // namespace

LentModel::LentModel(const ModelOrigin& origin) : encoding_(name_of(origin.options.encoding)) {
  if (origin.parts.empty()) fail(ErrorCode::unsupported, "it was made by hand, and has no file");
  // A mapping of a file that has shrunk would fault.
  for (const ModelOrigin::Part& part : origin.parts) part.file->expect_unchanged();
  origin_ = with_referred_files(origin);
  for (const ModelOrigin::Part& part : origin_.parts) mappings_.emplace_back(*part.file);
  locations_ = locations_of(origin_, mappings_);
  for (size_t i = 0; i < locations_.size(); ++i) {
    checked_location(locations_[i]);
    const std::span<const std::byte> bytes = mappings_[i].bytes();
    files_.push_back(
        {locations_[i].c_str(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
  }
  std::string& entry = origin_.options.signature;
  if (origin_.options.encoding == Encoding::tflite)
    entry = tflite::signature_unless_first(text_of(mappings_[0]), entry);
  model_ = {.size = sizeof(model_),
            .encoding = encoding_.c_str(),
            .signature = entry.c_str(),
            .files = files_.data(),
            .file_count = files_.size(),
            .path =
                [](const TercelPluginModel* model, int must_be_copy) {
                  LentModel& self = behind(model);
                  const char* path = nullptr;
                  self.outcome.attempt([&] { path = self.path(must_be_copy != 0).c_str(); });
                  return path;
                },
            .host = this};
}

LentModel::~LentModel() {
  std::error_code ignored;
  if (!copy_folder_.empty()) fs::remove_all(copy_folder_, ignored);
}

void LentModel::check(TercelPluginStatus status) {
  for (const ModelOrigin::Part& part : origin_.parts) part.file->expect_unchanged();
  if (!original_.empty() && path_in_place() != original_)
    fail(ErrorCode::invalid_model, "{} was replaced while it was read", original_.string());
  outcome.check(status);
}

const fs::path& LentModel::path(bool must_be_copy) {
  if (!must_be_copy && original_.empty()) original_ = path_in_place();
  if (!must_be_copy && !original_.empty()) return original_;
  if (copy_.empty()) make_copy();
  return copy_;
}

/// Empty unless an engine that starts from the first file would find exactly these.
fs::path LentModel::path_in_place() const {
  fs::path first = origin_.parts[0].file->current_path();
  const fs::path usual = locations_[0];
  const bool is_ir = origin_.options.encoding == Encoding::openvino;
  if (first.extension() != usual.extension() || (is_ir && files_.size() == 1) ||
      (usual == "saved_model.pb" && first.filename() != usual)) {
    return {};
  }
  for (size_t i = 1; i < files_.size(); ++i) {
    const fs::path expected =
        is_ir ? fs::path(first).replace_extension(".bin") : first.parent_path() / locations_[i];
    std::error_code missing;
    if (!fs::equivalent(expected, origin_.parts[i].file->current_path(), missing)) return {};
  }
  return first;
}

void LentModel::make_copy() {
  std::error_code error;
  std::string folder = fs::absolute(fs::temp_directory_path(error) / "tercel-XXXXXX", error);
  if (mkdtemp(folder.data()) == nullptr)
    fail(ErrorCode::bad_input, "cannot make {}: {}", folder, std::strerror(errno));
  copy_folder_ = folder;
  for (const TercelPluginFile& file : files_) {
    const fs::path path = copy_folder_ / checked_location(file.location);
    fs::create_directories(path.parent_path(), error);
    if (!std::ofstream(path, std::ios::binary).write(file.bytes.data, file.bytes.size).flush())
      fail(ErrorCode::bad_input, "cannot write {}: {}", path.string(), std::strerror(errno));
  }
  copy_ = copy_folder_ / locations_[0];
}

}  // namespace tercel::plugins
