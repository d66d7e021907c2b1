#include "formats/other_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tercel {
namespace {

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view description;
};

// What people most often have in place of a model.
constexpr auto signatures = std::to_array<Signature>({
    {0, lfs_pointer_start, "a Git LFS pointer; `git lfs pull` fetches the file that it stands for"},
    {30, "metadata.json",
     "a Keras file; load it in Keras, and call model.export(folder) for a SavedModel"},
    {0, "PK\x03\x04", "a zip archive; unpack it"},
    {257, "ustar", "a tar archive; unpack it"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it"},
    {4, "ORTM", "a model in ONNX Runtime's own format; use the ONNX file that it was made from"},
    {0, "GGUF", "a GGUF file, which holds weights but no graph"},
    {0, "\x89HDF",
     "an HDF5 file, as Keras saves; load it in Keras, and call model.export(folder) for a "
     "SavedModel"},
    {0, "node {", "a GraphDef as text; write it with as_text=False"},
    {0, "saved_model_schema_version", "a SavedModel as text; save it with as_text=False"},
    {0, "\x80\x04\x95", "a Python pickle, which only Python can load; export the model in it"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG picture"},
    {0, "\xff\xd8\xff", "a JPEG picture"},
    {4, std::string_view("\0\0\0\0{", 5), "a safetensors file, which holds weights but no graph"},
});

bool is_control_character(unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); }

}  // namespace

std::string describe_file(std::string_view bytes) {
  if (bytes.empty()) return "empty";
  for (const auto& [offset, signature, description] : signatures) {
    if (bytes.substr(std::min(offset, bytes.size())).starts_with(signature)) {
      return std::string(description);
    }
  }
  if (std::ranges::none_of(bytes.substr(0, 512), is_control_character)) {
    return fmt::format("text that begins {:?}", bytes.substr(0, 40));
  }
  return fmt::format("{} bytes of an unknown kind that begin {:?}", bytes.size(),
                     bytes.substr(0, 12));
}

}  // namespace tercel
