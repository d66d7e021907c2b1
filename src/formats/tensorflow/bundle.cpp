// The index is a table in LevelDB's format: blocks of sorted entries, a block that lists those
// blocks, and a footer that points at it.

#include "formats/tensorflow/bundle.h"

#include <algorithm>
#include <cstring>
#include <protozero/varint.hpp>

#include "formats/context.h"
#include "formats/other_files.h"
#include "formats/tensorflow/fields.h"
#include "formats/tensorflow/tensors.h"

namespace tercel::tensorflow {
namespace {

constexpr std::string_view table_magic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
constexpr size_t footer_size = 48;
constexpr size_t checksum_size = 4;

[[noreturn]] void fail_as_damaged() {
  fail(ErrorCode::invalid_model, "the files of its variables are damaged");
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) fail_as_damaged();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t take_varint(std::string_view& bytes) {
  try {
    const char* next = std::to_address(bytes.begin());
    const uint64_t value = protozero::decode_varint(&next, std::to_address(bytes.end()));
    bytes.remove_prefix(next - bytes.data());
    return value;
  } catch (const protozero::exception&) {
    fail_as_damaged();
  }
}

class Table {
 public:
  // A key repeats the start of the one before, in runs of 16.
  explicit Table(std::string_view bytes) : bytes_(bytes), work_left_(64 * std::ssize(bytes)) {}

  template <class Visit>
  void for_each_entry(const Visit& visit) {
    std::string_view footer = bytes_.substr(bytes_.size() - footer_size);
    take_varint(footer);  // the offset and size of a block that bundles leave empty
    take_varint(footer);
    for_each_in_block(footer, [&](const std::string&, std::string_view handle) {
      for_each_in_block(handle, visit);
    });
  }

 private:
  /// The entries of the block at an offset and size, without the list of restarts after them.
  std::string_view block_at(std::string_view handle) const {
    std::string_view rest = bytes_;
    take_bytes(rest, take_varint(handle));
    const std::string_view block = take_bytes(rest, take_varint(handle));
    if (take_bytes(rest, 1)[0] != '\0')
      fail(ErrorCode::unsupported, "the index of its variables is compressed");
    uint32_t restarts = 0;
    if (block.size() < sizeof restarts) fail_as_damaged();
    std::memcpy(&restarts, &block[block.size() - sizeof restarts], sizeof restarts);
    const uint64_t trailer = (uint64_t{restarts} + 1) * sizeof restarts;
    if (trailer > block.size()) fail_as_damaged();
    return block.substr(0, block.size() - trailer);
  }

  template <class Visit>
  void for_each_in_block(std::string_view handle, const Visit& visit) {
    std::string key;
    for (std::string_view rest = block_at(handle); !rest.empty();) {
      const uint64_t shared = take_varint(rest);
      const uint64_t own = take_varint(rest);
      const uint64_t value_size = take_varint(rest);
      if (shared > key.size()) fail_as_damaged();
      key.resize(shared);
      key += take_bytes(rest, own);
      work_left_ -= std::ssize(key) + 1;
      if (work_left_ < 0) fail_as_damaged();
      visit(key, take_bytes(rest, value_size));
    }
  }

  std::string_view bytes_;
  int64_t work_left_;
};

/// All the lengths, a checksum, and then all the characters.
Tensor read_strings(const Shape& shape, std::string_view bytes) {
  std::vector<uint64_t> lengths;
  while (std::ssize(lengths) < element_count(shape)) lengths.push_back(take_varint(bytes));
  if (!lengths.empty()) take_bytes(bytes, checksum_size);
  std::vector<std::string> strings;
  strings.reserve(lengths.size());
  for (const uint64_t length : lengths) strings.emplace_back(take_bytes(bytes, length));
  return constant(Array::of_strings(shape, std::move(strings)));
}

const Source& open_variables(Source& model, std::string_view ending) {
  const std::string location = fmt::format("variables/variables.{}", ending);
  if (!model.has_beside(location)) {
    fail(ErrorCode::invalid_model,
         "it is a SavedModel without its {}; load the whole folder, or a list of saved_model.pb "
         "and the files of its variables",
         location);
  }
  return model.open_beside(location);
}

}  // namespace

bool is_bundle_index(std::string_view bytes) {
  return bytes.size() >= footer_size && bytes.ends_with(table_magic);
}

Bundle::Bundle(Source& model) : model_(model) {
  const Source* index = nullptr;
  for (const std::unique_ptr<Source>& file : model.companions()) {
    if (is_bundle_index(file->bytes())) {
      index = file.get();
    } else {
      shards_.emplace(std::ssize(shards_), Shard{file.get()});
    }
  }
  if (index == nullptr) index = &open_variables(model, "index");
  if (!is_bundle_index(index->bytes())) {
    fail(ErrorCode::invalid_model, "{} is not the whole index of its variables: it is {}",
         index->name(), describe_file(index->bytes()));
  }
  Table(index->bytes()).for_each_entry([&](const std::string& key, std::string_view value) {
    entries_[key] = {Message(value)};
  });
  const Message header = entries_[""].description;
  shard_count_ = header.integer(field::bundle_header::num_shards);
  if (header.integer(field::bundle_header::endianness) != 0)
    fail(ErrorCode::unsupported, "its variables are big-endian");
}

Tensor Bundle::tensor(std::string_view name) {
  return reading("variable", name, [&] {
    const auto found = entries_.find(name);
    if (found == entries_.end()) {
      fail(ErrorCode::invalid_model,
           "the index lacks it; is the folder \"variables\" from another model?");
    }
    Entry& entry = found->second;
    if (!entry.value) entry.value = read(entry.description);
    return entry.value;
  });
}

Bundle::Shard& Bundle::shard(int64_t number) {
  if (number < 0 || number >= shard_count_) fail_as_damaged();
  Shard& shard = shards_[number];
  if (shard.source == nullptr) {
    shard.source =
        &open_variables(model_, fmt::format("data-{:05}-of-{:05}", number, shard_count_));
  }
  return shard;
}

Tensor Bundle::read(const Message& description) {
  namespace entry = field::bundle_entry;
  if (description.has(entry::slices)) fail(ErrorCode::unsupported, "it is saved in partitions");
  const DType dtype = dtype_from_code(description.integer(entry::dtype));
  const Shape shape(read_extents(description.message(entry::shape)));
  Shard& data = shard(description.integer(entry::shard_id));
  const std::string_view bytes = data.source->bytes();
  const int64_t offset = description.integer(entry::offset);
  const int64_t size = description.integer(entry::size);
  if (offset < 0 || size < 0) fail_as_damaged();
  if (size > std::ssize(bytes) - offset) {
    fail(ErrorCode::invalid_model,
         "it lies past the end of {}, which is {}; is that a truncated download?",
         data.source->name(), describe_file(bytes));
  }
  // Variables that overlap could have a small file copied without end.
  data.bytes_taken += size;
  if (data.bytes_taken > std::ssize(bytes)) fail_as_damaged();
  const std::string_view elements = bytes.substr(offset, size);
  return dtype == DType::string ? read_strings(shape, elements)
                                : data.source->weight(dtype, shape, elements);
}

}  // namespace tercel::tensorflow
