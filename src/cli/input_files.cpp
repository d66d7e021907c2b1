#include "cli/input_files.h"

#include <algorithm>
#include <filesystem>

#include "cli/files/contents.h"
#include "cli/files/npy.h"
#include "cli/files/npz.h"
#include "cli/text.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

const ValueInfo* find_input(const Model& model, std::string_view name) {
  for (const auto* inputs : {&model.inputs(), &model.optional_inputs()}) {
    const auto found = std::ranges::find(*inputs, name, &ValueInfo::name);
    if (found != inputs->end()) return &*found;
  }
  return nullptr;
}

template <class Items, class Name>
std::string quoted_names(const Items& items, Name name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(fmt::format("\"{}\"", item.*name));
  return names.empty() ? "none" : listed(names);
}

bool file_exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

struct Argument {
  const ValueInfo* input = nullptr;  ///< Null if it names none.
  std::string path;
};

/// Names and paths may both hold '=', so the split is the one that gives an input and a file.
Argument split_argument(const Model& model, const std::string& text) {
  Argument best{.path = text};
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    const ValueInfo* input = find_input(model, text.substr(0, at));
    if (input == nullptr) continue;
    Argument split{input, text.substr(at + 1)};
    if (file_exists(split.path) || !file_exists(best.path)) best = std::move(split);
  }
  if (best.input != nullptr || file_exists(text)) return best;

  // Neither: if a file follows some '=', it is the name that is wrong.
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    if (file_exists(text.substr(at + 1))) input_named(model, text.substr(0, at));
  }
  return best;
}

/// The array in a .npz file that has the input's name, or else its only one.
Array array_for(const ValueInfo& input, const NamedArrays& arrays, const std::string& path) {
  constexpr auto name = &NamedArrays::value_type::first;
  const auto found = std::ranges::find(arrays, input.name, name);
  if (found != arrays.end()) return found->second;
  require(arrays.size() == 1, "{} has no array \"{}\"; it has {}", path, input.name,
          quoted_names(arrays, name));
  return arrays.front().second;
}

NamedArrays inputs_from_npz(const Model& model, const Argument& argument) {
  NamedArrays arrays = read_npz(argument.path);
  if (argument.input != nullptr) {
    return {{argument.input->name, array_for(*argument.input, arrays, argument.path)}};
  }
  // This is what numpy.savez calls an array that was given no name.
  constexpr std::string_view unnamed = "arr_0";
  if (arrays.size() == 1 && arrays[0].first == unnamed && find_input(model, unnamed) == nullptr) {
    arrays[0].first = only_input(model, argument.path).name;
  }
  return arrays;
}

}  // namespace

const ValueInfo& input_named(const Model& model, std::string_view name) {
  const ValueInfo* input = find_input(model, name);
  if (input != nullptr) return *input;
  fail(ErrorCode::bad_input, "the model has no input \"{}\"; it takes {}", name,
       quoted_names(model.inputs(), &ValueInfo::name));
}

const ValueInfo& only_input(const Model& model, std::string_view argument) {
  if (model.inputs().size() == 1) return model.inputs().front();
  fail(ErrorCode::bad_input, "say which input this is, as in NAME={}; the model takes {}", argument,
       quoted_names(model.inputs(), &ValueInfo::name));
}

NamedArrays read_inputs(const Model& model, std::span<const std::string> arguments,
                        const PictureFlags& picture_flags) {
  NamedArrays inputs;
  bool any_picture = false;
  for (const std::string& text : arguments) {
    const Argument argument = split_argument(model, text);
    const FileKind kind = kind_of_file(argument.path);
    if (kind == FileKind::npz) {
      for (auto& input : inputs_from_npz(model, argument)) inputs.push_back(std::move(input));
      continue;
    }
    const ValueInfo& input = argument.input != nullptr ? *argument.input : only_input(model, text);
    any_picture |= kind == FileKind::picture;
    inputs.emplace_back(input.name, kind == FileKind::picture
                                        ? picture_input(argument.path, input, picture_flags)
                                        : read_npy(argument.path));
  }
  require(any_picture || picture_flags == PictureFlags(),
          "--resize, --crop, --scale, --mean, --std, --bgr and --layout apply only to pictures, "
          "and no input is a PNG or JPEG file");
  return inputs;
}

}  // namespace tercel::cli
