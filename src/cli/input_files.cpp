#include "cli/input_files.h"

#include <algorithm>
#include <filesystem>

#include "cli/files/contents.h"
#include "cli/files/npy.h"
#include "cli/files/npy_header.h"
#include "cli/files/npz.h"
#include "cli/parts.h"
#include "cli/text.h"
#include "core/fail.h"
#include "core/minute.h"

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

/// A .npy file does not say which minute type it holds, so it is taken for the input's.
Array typed_for(const ValueInfo& input, const Array& array, const std::string& path) {
  if (array.dtype() != unnamed_minute_type) return array;
  require(is_minute(input.dtype), "{} holds bytes of no named type, but input \"{}\" takes {}",
          path, input.name, input.dtype);
  const auto fits = [&](std::byte code) {
    return std::to_integer<int>(code) >> bits_of(input.dtype) == 0;
  };
  require(std::ranges::all_of(array.bytes(), fits), "{} holds a wider type than {}", path,
          input.dtype);
  return Array::copy_of(input.dtype, array.shape(), array.bytes());
}

class InputReader {
 public:
  InputReader(const Model& model, const PictureFlags& picture_flags)
      : model_(model), picture_flags_(picture_flags) {}

  void read(const std::string& text) {
    const Argument argument = split_argument(model_, text);
    const std::string& path = argument.path;
    const FileKind kind = kind_of_file(path);
    if (kind == FileKind::npz) {
      argument.input != nullptr ? add_from(*argument.input, read_npz(path), path)
                                : add_all(read_npz(path), path);
      return;
    }
    const ValueInfo& input = argument.input != nullptr ? *argument.input : only_input(model_, text);
    const bool is_picture = kind == FileKind::picture;
    any_picture_ |= is_picture;
    add(input, {{"", is_picture ? picture_input(path, input, picture_flags_) : read_npy(path)}},
        path);
  }

  NamedValues finish() && {
    require(any_picture_ || picture_flags_ == PictureFlags(),
            "--resize, --crop, --scale, --mean, --std, --bgr and --layout apply only to pictures, "
            "and no input is a PNG or JPEG file");
    return std::move(values_);
  }

 private:
  void add(const ValueInfo& input, NamedArrays parts, const std::string& path) {
    for (auto& [name, array] : parts) array = typed_for(input, array, path);
    Value value =
        input.kind == ValueKind::tensor ? parts.front().second : assemble(input, parts, path);
    const auto earlier = std::ranges::find(values_, input.name, &NamedValues::value_type::first);
    if (input.kind == ValueKind::sequence && earlier != values_.end()) {
      std::ranges::move(std::get<std::vector<Array>>(value),
                        std::back_inserter(std::get<std::vector<Array>>(earlier->second)));
    } else {
      values_.emplace_back(input.name, std::move(value));
    }
  }

  void add_from(const ValueInfo& input, NamedArrays arrays, const std::string& path) {
    if (input.kind == ValueKind::tensor) {
      add(input, {{"", array_for(input, arrays, path)}}, path);
    } else {
      const NamedArrays parts = take_parts(arrays, input.name);
      add(input, parts.empty() ? arrays : parts, path);
    }
  }

  void add_all(NamedArrays arrays, const std::string& path) {
    // This is what numpy.savez calls the first array that was given no name.
    constexpr std::string_view unnamed = "arr_0";
    if (arrays.size() == 1 && arrays[0].first == unnamed &&
        find_input(model_, unnamed) == nullptr) {
      arrays[0].first = only_input(model_, path).name;
    }
    for (const ValueInfo& input : model_.inputs()) {
      if (input.kind == ValueKind::tensor) continue;
      if (NamedArrays parts = take_parts(arrays, input.name); !parts.empty()) {
        add(input, std::move(parts), path);
      }
    }
    for (const auto& entry : arrays) add(input_named(model_, entry.first), {entry}, path);
  }

  const Model& model_;
  const PictureFlags& picture_flags_;
  NamedValues values_;
  bool any_picture_ = false;
};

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

NamedValues read_inputs(const Model& model, std::span<const std::string> arguments,
                        const PictureFlags& picture_flags) {
  InputReader reader(model, picture_flags);
  for (const std::string& text : arguments) reader.read(text);
  return std::move(reader).finish();
}

}  // namespace tercel::cli
