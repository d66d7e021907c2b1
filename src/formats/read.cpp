#include "formats/read.h"

#include <algorithm>
#include <deque>
#include <set>

#include "core/fail.h"
#include "formats/importers.h"
#include "formats/missing_operators.h"
#include "formats/other_files.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;

bool is_allowed(const Importer& importer, Encoding wanted) {
  return wanted == Encoding::autodetect || wanted == importer.encoding;
}

/// Such as "an ONNX model".
std::string a_model_of(const Importer& importer) {
  return fmt::format("{} {} model", importer.title.starts_with('O') ? "an" : "a", importer.title);
}

const Importer* importer_of(const Source& source) {
  const auto found = std::ranges::find_if(
      importers(), [&](const Importer& each) { return each.recognizes(source.bytes()); });
  return found != importers().end() ? &*found : nullptr;
}

template <class Names>
std::string listed(const Names& names) {
  std::string list;
  for (const auto& name : names) list.append(list.empty() ? "" : ", ").append(name);
  return list;
}

fs::path model_in_folder(const fs::path& folder, Encoding wanted) {
  std::set<std::string_view> endings;
  for (const Importer& importer : importers()) {
    if (is_allowed(importer, wanted))
      endings.insert(importer.endings.begin(), importer.endings.end());
  }
  endings.erase("");

  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code reported_on_opening;
    if (endings.contains(entry->path().extension().native()) && !name.starts_with('.') &&
        !entry->is_directory(reported_on_opening)) {
      names.insert(name);
    }
  }
  require(!error, "cannot read {}: {}", folder.string(), error.message());
  require(!names.empty(), "{} is a folder with no model in it: no file there ends in {}",
          folder.string(), listed(endings));
  if (names.contains("saved_model.pb")) return folder / "saved_model.pb";

  // Test data and settings have such endings too.
  std::set<std::string> models = names;
  std::erase_if(models, [&](const auto& name) {
    return !importer_of(Source(std::make_shared<File>(folder / name)));
  });
  if (!models.empty()) names = std::move(models);
  require(names.size() == 1, "{} is a folder with {} models in it; name one of them: {}",
          folder.string(), names.size(), listed(names));
  return folder / *names.begin();
}

std::shared_ptr<const File> open(const ModelPart& part, Encoding wanted) {
  if (const auto* bytes = std::get_if<std::span<const std::byte>>(&part))
    return std::make_shared<File>(Array::copy_of(DType::u8, {std::ssize(*bytes)}, *bytes));
  const auto& path = std::get<fs::path>(part);
  std::error_code reported_on_opening;
  return std::make_shared<File>(
      fs::is_directory(path, reported_on_opening) ? model_in_folder(path, wanted) : path);
}

std::string default_name(const File& file) {
  std::error_code leaves_it_empty;
  const fs::path path = fs::absolute(file.path(), leaves_it_empty).lexically_normal();
  const bool says_nothing = path.stem() == "model" || path.stem() == "saved_model";
  const std::string name = says_nothing ? path.parent_path().filename() : path.stem();
  return name.empty() ? "model" : name;
}

Program import_with(const Importer& importer, Source& source, const LoadOptions& options) {
  require(importer.takes_companions || source.companions().empty(),
          "{} comes in one file, but the list has {} entries", a_model_of(importer),
          source.companions().size() + 1);
  require(importer.has_signatures || options.signature.empty(),
          "{} is {}, and those have no signatures", source.name(), a_model_of(importer));
  try {
    Program program = importer.import_model(source, options);
    source.expect_unchanged();
    return program;
  } catch (const MissingOperators::Refusal& refusal) {
    fail(ErrorCode::unsupported, "{} uses {}", source.name(), refusal.list);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::invalid_model) {
      fail(error.code(), "{} is not a valid {} model: {}", source.name(), importer.title,
           error.what());
    }
    fail(error.code(), "{} cannot be loaded: {}", source.name(), error.what());
  }
}

std::string describe(const Source& source) {
  if (const Importer* importer = importer_of(source)) return a_model_of(*importer);
  if (source.path() != nullptr && source.path()->extension() == ".bin") {
    const fs::path graph = fs::path(*source.path()).replace_extension(".xml");
    if (std::error_code error; fs::exists(graph, error)) {
      return fmt::format("the weights of an OpenVINO model; load {}", graph.string());
    }
  }
  return describe_file(source.bytes());
}

[[noreturn]] void refuse(const Source& source, Encoding wanted) {
  const auto expected = std::ranges::find(importers(), wanted, &Importer::encoding);

  fail(ErrorCode::invalid_model, "{} is not {}: it is {}", source.name(),
       expected != importers().end() ? a_model_of(*expected) : "a model that Tercel reads",
       describe(source));
}

}  // namespace

ModelOrigin open_model(std::span<const ModelPart> parts, const LoadOptions& options) {
  require(!parts.empty(), "a model comes in at least one file, but the list has 0 entries");
  ModelOrigin origin{.options = options};
  for (const ModelPart& part : parts)
    origin.parts.push_back({.file = open(part, options.encoding)});

  std::deque<Source> sources;
  for (const ModelOrigin::Part& part : origin.parts) sources.emplace_back(part.file);
  for (const Importer& importer : importers()) {
    if (!is_allowed(importer, options.encoding)) continue;
    const auto found = std::ranges::find_if(
        sources, [&](const Source& source) { return importer.recognizes(source.bytes()); });
    if (found == sources.end()) continue;
    const auto graph = origin.parts.begin() + (found - sources.begin());
    std::rotate(origin.parts.begin(), graph, graph + 1);
    origin.options.encoding = importer.encoding;
    if (options.name.empty()) origin.options.name = default_name(*found->file());
    return origin;
  }
  refuse(sources.front(), options.encoding);
}

Program import_model(ModelOrigin& origin) {
  const auto importer =
      std::ranges::find(importers(), origin.options.encoding, &Importer::encoding);
  require(!origin.parts.empty() && importer != importers().end(),
          "a model's files come with their encoding, and there is at least one");
  FilesByLocation referred;
  for (const auto& [location, file] : origin.parts) {
    if (!location.empty()) referred.emplace(location, file);
  }
  Source source(origin.parts.front().file, std::move(referred));
  for (const auto& [location, file] : std::span(origin.parts).subspan(1)) {
    if (location.empty()) source.add_companion(std::make_unique<Source>(file));
  }
  if (!importer->recognizes(source.bytes())) refuse(source, importer->encoding);
  Program program = import_with(*importer, source, origin.options);

  origin.parts.resize(1);
  for (const auto& companion : source.companions()) origin.parts.push_back({"", companion->file()});
  for (const auto& [location, file] : source.referred_files())
    origin.parts.push_back({location, file});
  return program;
}

}  // namespace tercel
