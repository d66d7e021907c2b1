#include "formats/safetensors/header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "core/shapes.h"

namespace tercel::safetensors {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr int64_t length_bytes = 8;
/// The format's own limit.
constexpr uint64_t longest_header = 100'000'000;
constexpr std::string_view metadata_key = "__metadata__";

struct TypeName {
  DType dtype;
  std::string_view name;
};

// clang-format off
constexpr auto type_names = std::to_array<TypeName>({
    {DType::f32, "F32"}, {DType::f64, "F64"}, {DType::f16, "F16"}, {DType::bf16, "BF16"},
    {DType::i8, "I8"}, {DType::i16, "I16"}, {DType::i32, "I32"}, {DType::i64, "I64"},
    {DType::u8, "U8"}, {DType::u16, "U16"}, {DType::u32, "U32"}, {DType::u64, "U64"},
    {DType::f8e4m3fn, "F8_E4M3"}, {DType::f8e4m3fnuz, "F8_E4M3FNUZ"},
    {DType::f8e5m2, "F8_E5M2"}, {DType::f8e5m2fnuz, "F8_E5M2FNUZ"},
    {DType::f8e8m0, "F8_E8M0"}, {DType::f4e2m1, "F4"}, {DType::boolean, "BOOL"},
});
// clang-format on

std::vector<int64_t> sizes_in(const Json& entry, const char* field, const std::string& name) {
  const auto list = entry.find(field);
  const auto is_size = [](const Json& size) {
    return size.is_number_unsigned() && size.get<uint64_t>() <= INT64_MAX;
  };
  require(list != entry.end() && list->is_array() && std::ranges::all_of(*list, is_size),
          "the {} of {:?} must be a list of sizes", field, name);
  return list->get<std::vector<int64_t>>();
}

DType type_in(const Json& entry, const std::string& name) {
  const auto field = entry.find("dtype");
  require(field != entry.end() && field->is_string(), "{:?} has no dtype", name);
  const auto spelling = field->get<std::string>();
  const auto* known = std::ranges::find(type_names, spelling, &TypeName::name);
  if (known != type_names.end()) return known->dtype;
  if (spelling == "C64" || spelling == "F6_E2M3" || spelling == "F6_E3M2") {
    fail(ErrorCode::unsupported, "{:?} has the type {}, which Tercel lacks", name, spelling);
  }
  fail(ErrorCode::bad_input, "{:?} has the unknown dtype {:?}", name, spelling);
}

/// Takes each entry as the parser finishes it. A finished document would have lost their order, and
/// all but one of those with the same name.
class Reader {
 public:
  Reader(int64_t start, int64_t end) : start_(start), room_(end - start) {}

  Header read(const std::string& text) && {
    require(text.starts_with('{') && text.find('\0') == std::string::npos,
            "the header is not a JSON object");
    std::ignore = Json::parse(text, [&](int depth, Json::parse_event_t event, const Json& value) {
      return visit(depth, event, value);
    });
    expect_tiling();
    return std::move(header_);
  }

 private:
  /// Returns whether the parser should keep the value.
  bool visit(int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    require(depth <= 3 && (depth < 2 || event != object_start), "{:?} is nested too deeply", name_);
    if (event == key && depth == 1) {
      name_ = parsed.get<std::string>();
      require(names_.insert(name_).second, "the name {:?} occurs twice", name_);
      fields_.clear();
    } else if (event == key) {
      const auto field = parsed.get<std::string>();
      require(fields_.insert(field).second, "{:?} occurs twice in {:?}", field, name_);
    } else if (depth == 1 && event == object_end) {
      name_ == metadata_key ? add_metadata(parsed) : add_entry(parsed);
      return false;
    } else if (depth == 1 && event != object_start) {
      require(name_ == metadata_key && parsed.is_null(), "{:?} is not a JSON object", name_);
    }
    return true;
  }

  void add_metadata(const Json& object) {
    for (const auto& [key, value] : object.items()) {
      require(value.is_string(), "the metadata {:?} is not a string", key);
      header_.metadata[key] = value.get<std::string>();
    }
  }

  void add_entry(const Json& object) {
    Entry entry{name_, type_in(object, name_), Shape(sizes_in(object, "shape", name_))};
    const std::vector<int64_t> range = sizes_in(object, "data_offsets", name_);
    require(range.size() == 2 && range[0] <= range[1],
            "the data_offsets of {:?} are not a start and an end", name_);
    require(range[1] <= room_, "the file is cut short: {:?} ends at byte {} of {} bytes of data",
            name_, range[1], room_);
    require(range[1] - range[0] == entry.byte_size(), "{:?} is {} {}, of {} bytes, but is given {}",
            name_, entry.dtype, entry.shape, entry.byte_size(), range[1] - range[0]);
    entry.offset = start_ + range[0];
    header_.entries.push_back(std::move(entry));
  }

  void expect_tiling() const {
    std::vector<Entry> placed = header_.entries;
    std::ranges::sort(
        placed, {}, [](const Entry& entry) { return std::pair(entry.offset, entry.byte_size()); });
    int64_t end = start_;
    std::string_view previous;
    for (const Entry& entry : placed) {
      require(entry.offset >= end, "the data of {:?} and {:?} overlap", previous, entry.name);
      require(entry.offset == end, "there is a hole of {} bytes before {:?}", entry.offset - end,
              entry.name);
      end += entry.byte_size();
      previous = entry.name;
    }
    require(end == start_ + room_, "the last {} bytes belong to no tensor", start_ + room_ - end);
  }

  int64_t start_;
  int64_t room_;
  Header header_;
  std::string name_;
  std::set<std::string> names_;
  std::set<std::string> fields_;
};

Header parse(const File& file) {
  require(file.size() >= length_bytes, "{} bytes are too few for a header", file.size());
  uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  require(length <= std::min<uint64_t>(file.size() - length_bytes, longest_header),
          "a header of {} bytes is too long for a file of {}, or past the limit of {}", length,
          file.size(), longest_header);
  std::string text(length, ' ');
  file.read(length_bytes, std::as_writable_bytes(std::span(text)));
  try {
    return Reader(length_bytes + std::ssize(text), file.size()).read(text);
  } catch (const Json::exception& error) {
    fail(ErrorCode::bad_input, "the header is not valid JSON: {:.200}", error.what());
  }
}

std::string to_text(const Json& value) {
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    fail(ErrorCode::bad_input, "names and metadata must be UTF-8");
  }
}

}  // namespace

int64_t Entry::byte_size() const {
  const int64_t count = element_count(shape);
  require(!is_packed() || count % 2 == 0, "{:?} has {} elements of 4 bits, which end inside a byte",
          name, count);
  return is_packed() ? count / 2 : count * size_of(dtype);
}

Header read_header(const File& file) {
  try {
    return parse(file);
  } catch (const Error& error) {
    fail(error.code() == ErrorCode::unsupported ? error.code() : ErrorCode::invalid_model,
         "cannot load {} as safetensors: {}", file.path().string(), error.what());
  }
}

std::string encode(const Header& header) {
  std::string text = "{";
  const auto add = [&](std::string_view key, const Json& value) {
    text += fmt::format("{}{}:{}", text.size() > 1 ? "," : "", to_text(key), to_text(value));
  };
  if (!header.metadata.empty()) add(metadata_key, header.metadata);
  std::set<std::string_view> names{metadata_key};
  int64_t end = 0;
  for (const Entry& entry : header.entries) {
    require(names.insert(entry.name).second, "the name {:?} is taken", entry.name);
    const auto* type = std::ranges::find(type_names, entry.dtype, &TypeName::dtype);
    if (type == type_names.end()) {
      fail(ErrorCode::unsupported, "{:?} is {}, which safetensors lacks", entry.name, entry.dtype);
    }
    const int64_t start = std::exchange(end, end + entry.byte_size());
    add(entry.name,
        {{"dtype", type->name}, {"shape", entry.shape}, {"data_offsets", {start, end}}});
  }
  text += '}';
  text.resize(round_up(std::ssize(text), length_bytes), ' ');
  require(text.size() <= longest_header, "a header of {} bytes is too long", text.size());
  const auto length = std::bit_cast<std::array<char, length_bytes>>(uint64_t{text.size()});
  return text.insert(0, length.data(), length.size());
}

}  // namespace tercel::safetensors
