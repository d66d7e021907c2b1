#include "tercel/safetensors.h"

#include <algorithm>

#include "core/boundary.h"
#include "core/fail.h"
#include "core/replacement.h"
#include "formats/safetensors/header.h"
#include "ops/casts.h"
#include "tercel/creation.h"
#include "tercel/evaluate.h"

namespace tercel {
namespace {

using safetensors::Entry;

Array read_elements(const File& file, const Entry& entry) {
  Array stored = entry.is_packed() ? Array::uninitialized(DType::u8, {entry.byte_size()})
                                   : Array::uninitialized(entry.dtype, entry.shape);
  file.read(entry.offset, stored.bytes());
  if (entry.is_packed()) return evaluate(ops::unpacked(data(stored), entry.dtype, entry.shape));
  if (entry.dtype == DType::boolean) {
    for (std::byte& element : stored.bytes()) element = std::min(element, std::byte{1});
  }
  return stored;
}

Array packed(const Array& codes) {
  Array pairs = Array::uninitialized(DType::u8, {codes.size() / 2});
  for (int64_t i = 0; i < pairs.size(); ++i) {
    pairs.data()[i] = codes.data()[2 * i] | codes.data()[2 * i + 1] << 4;
  }
  return pairs;
}

}  // namespace

Safetensors load_safetensors(const std::filesystem::path& path, std::string_view device) {
  return at_boundary([&] {
    const File file(path);
    safetensors::Header header = safetensors::read_header(file);
    Safetensors contents{.tensors = {}, .metadata = std::move(header.metadata)};
    for (const Entry& entry : header.entries) {
      contents.tensors.emplace_back(entry.name, adopt(read_elements(file, entry), device));
    }
    return contents;
  });
}

std::map<std::string, std::string> safetensors_metadata(const std::filesystem::path& path) {
  return at_boundary([&] { return safetensors::read_header(File(path)).metadata; });
}

void save_safetensors(const std::filesystem::path& path, const Safetensors& contents) {
  at_boundary([&] {
    safetensors::Header header{.entries = {}, .metadata = contents.metadata};
    std::vector<Tensor> tensors;
    for (const auto& [name, tensor] : contents.tensors) {
      require(static_cast<bool>(tensor), "there is no tensor under the name {:?}", name);
      header.entries.push_back({name, tensor.dtype(), tensor.shape()});
      tensors.push_back(tensor);
    }
    const std::string prefix = encode(header);
    compute(tensors);

    Replacement file(path);
    file.write(std::as_bytes(std::span(prefix)));
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Array elements = elements_of(tensors[i]).on_host();
      file.write((header.entries[i].is_packed() ? packed(elements) : elements).bytes());
    }
    file.commit();
  });
}

}  // namespace tercel
