#include "serve/discovery.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "serve/text.h"

namespace tercel::serve {
namespace {

namespace fs = std::filesystem;

struct Ending {
  std::string_view text;
  Encoding encoding;
  bool is_ambiguous;
};

constexpr auto endings = std::to_array<Ending>({
    {".onnx", Encoding::onnx, false},
    {".tflite", Encoding::tflite, false},
    {".pt2", Encoding::pytorch, false},
    {".pt", Encoding::pytorch, true},
    {".xml", Encoding::openvino, true},
    {".pb", Encoding::tensorflow, true},
});

Ending ending_of(const fs::path& file) {
  const auto* found = std::ranges::find(endings, file.extension().native(), &Ending::text);
  return found != endings.end() ? *found : Ending{"", Encoding::autodetect, true};
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string name_of_folder(const fs::path& folder) {
  const fs::path whole = fs::absolute(folder / "").lexically_normal();
  return whole.parent_path().filename();
}

bool takes_folder_name(const fs::path& file) {
  return file.stem() == "model" || file.stem() == "saved_model";
}

std::vector<fs::path> model_files_in(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / "saved_model.pb", ignored)) return {folder / "saved_model.pb"};
  std::vector<fs::path> files = entries_of(folder);
  std::erase_if(
      files, [](const fs::path& file) { return ending_of(file).text.empty() || is_folder(file); });
  return files;
}

/// The files of the model that a folder is.
std::vector<fs::path> own_files_of(const fs::path& folder) {
  std::vector<fs::path> files = model_files_in(folder);
  std::erase_if(files, std::not_fn(takes_folder_name));
  return files.empty() && is_folder(folder / "model.savedmodel")
             ? model_files_in(folder / "model.savedmodel")
             : files;
}

/// The highest NUMBER that has a model, in FOLDER/NUMBER/model.*.
std::optional<std::string> latest_version_in(const fs::path& folder) {
  std::optional<std::string> latest;
  for (const fs::path& entry : entries_of(folder)) {
    const std::string name = entry.filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    // Entries come in order, so of two as long, the later is higher.
    if ((!latest || name.size() >= latest->size()) && !own_files_of(entry).empty()) latest = name;
  }
  return latest;
}

class Finder {
 public:
  void add_path(const fs::path& path) {
    if (!is_folder(path)) {
      add(name_of_file(path), {path});
      return;
    }
    const std::vector<fs::path> files = model_files_in(path);
    for (const fs::path& file : files) add_found(name_of_file(file), file);
    if (!files.empty() && files[0].filename() == "saved_model.pb") return;
    const bool has_versions = add_latest_version(path);
    for (const fs::path& entry : has_versions ? std::vector<fs::path>() : entries_of(path)) {
      if (!is_folder(entry) || add_latest_version(entry)) continue;
      for (const fs::path& file : own_files_of(entry)) add_found(entry.filename(), file);
    }
  }

  Locations found;

 private:
  static std::string name_of_file(const fs::path& file) {
    return takes_folder_name(file) ? name_of_folder(fs::absolute(file).parent_path())
                                   : file.stem().string();
  }

  bool add_latest_version(const fs::path& folder) {
    const std::optional<std::string> version = latest_version_in(folder);
    if (!version) return false;
    for (const fs::path& file : own_files_of(folder / *version))
      add_found(name_of_folder(folder), file, *version);
    return true;
  }

  void add_found(const std::string& name, const fs::path& file, const std::string& version = "1") {
    add(name, {file, version, ending_of(file).is_ambiguous && !takes_folder_name(file)});
  }

  void add(const std::string& name, Location location) {
    const std::string shown = name.empty() ? "model" : is_utf8(name) ? name : one_line(name);
    found[shown].push_back(std::move(location));
  }
};

}  // namespace

Locations discover(std::span<const fs::path> paths) {
  Finder finder;
  for (const fs::path& path : paths) finder.add_path(path);
  return std::move(finder.found);
}

Encoding encoding_by_ending(const fs::path& file) {
  const Ending ending = ending_of(file);
  // ONNX files end in .pb too.
  const bool is_unclear = ending.text == ".pb" && file.filename() != "saved_model.pb";
  return is_unclear ? Encoding::autodetect : ending.encoding;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (!entry->path().filename().native().starts_with('.')) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace tercel::serve
