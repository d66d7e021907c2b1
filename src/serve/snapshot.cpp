#include "serve/snapshot.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/file.h"
#include "serve/discovery.h"
#include "serve/failure.h"
#include "tercel/error.h"
#include "tercel/model_files.h"

namespace tercel::serve {
namespace {

namespace fs = std::filesystem;

// A smaller copy is not worth a file.
constexpr int64_t least_bytes_to_spill = 16 << 20;

Stamp stamp_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const auto in_ns = [](timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return {status.st_ino, status.st_size, in_ns(status.st_mtim), in_ns(status.st_ctim)};
}

Array read_whole(const fs::path& file, Stamps& stamps) {
  const Stamp stamp = stamps[file] = stamp_of(file);
  if (stamp == Stamp()) refuse(Fault::not_found, "there is no file {}", in_quotes(file.native()));
  return File(file).contents();
}

/// The same bytes in a file without a name, so that the system can take their memory back once the
/// weights are packed. If there is no room for one, they stay where they are.
Array spilled(const Array& bytes) {
  const int64_t size = bytes.byte_size();
  if (size < least_bytes_to_spill) return bytes;
  std::error_code ignored;
  const int file =
      open(fs::temp_directory_path(ignored).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR);
  if (file < 0) return bytes;
  int64_t written = 0;
  for (ssize_t count = 1; count > 0 && written < size; written += std::max<ssize_t>(count, 0))
    count = write(file, bytes.data() + written, size - written);
  void* start = written == size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
  close(file);
  if (start == MAP_FAILED) return bytes;
  return Array::borrow(DType::u8, bytes.shape(), start,
                       std::shared_ptr<void>(start, [size](void* at) { munmap(at, size); }));
}

/// Whether an ONNX file has the key under which a tensor names its external data.
bool may_have_external_data(const Array& bytes) {
  constexpr std::string_view key = "\x0a\x08location\x12";
  return memmem(bytes.data(), bytes.byte_size(), key.data(), key.size()) != nullptr;
}

/// Only the importer can say which files these are, and until it has, any beside the model may be.
std::vector<ModelFile> with_external_data(const fs::path& file, const LoadOptions& options,
                                          Stamps& stamps) {
  const fs::path folder = fs::absolute(file).parent_path();
  for (const fs::path& entry : entries_of(folder)) stamps.try_emplace(entry, stamp_of(entry));
  std::vector<ModelFile> files = files_of(load(file, options)).files;
  Stamps used{{file, stamps[file]}};
  for (const ModelFile& part : files) {
    if (part.location.empty()) continue;
    const fs::path path = folder / part.location;
    used[path] = stamps.contains(path) ? stamps[path] : stamp_of(path);
  }
  stamps = std::move(used);
  return files;
}

// A load from a path maps the file, and its lease does not hold on another user's file or a remote
// one, which is what servers often have. So the files are copied before any parser sees them.
std::vector<ModelFile> read_files(const fs::path& file, const LoadOptions& options,
                                  Stamps& stamps) {
  std::vector<ModelFile> files{{"", read_whole(file, stamps)}};
  if (file.extension() == ".xml") {
    const fs::path weights = fs::path(file).replace_extension(".bin");
    stamps[weights] = stamp_of(weights);
    if (stamps[weights] != Stamp()) files.push_back({"", read_whole(weights, stamps)});
  } else if (file.filename() == "saved_model.pb") {
    stamps[file.parent_path() / "variables/variables.index"] = {};
    for (const fs::path folder : {"variables", "assets"}) {
      for (const fs::path& entry : entries_of(file.parent_path() / folder)) {
        if (stamp_of(entry) != Stamp())
          files.push_back({folder / entry.filename(), read_whole(entry, stamps)});
      }
    }
  } else if (may_have_external_data(files[0].bytes)) {
    files.clear();
    return with_external_data(file, options, stamps);
  }
  return files;
}

}  // namespace

Stamps renewed(Stamps stamps) {
  for (auto& [file, stamp] : stamps) stamp = stamp_of(file);
  return stamps;
}

Model load_snapshot(const fs::path& file, const LoadOptions& options, Stamps& stamps) {
  stamps.clear();
  ModelFiles copy{read_files(file, options, stamps), options};
  if (renewed(stamps) != stamps)
    refuse(Fault::unavailable, "{} changed while it was read", in_quotes(file.native()));
  Encoding& encoding = copy.options.encoding;
  if (encoding == Encoding::autodetect) encoding = encoding_by_ending(file);
  try {
    if (encoding == Encoding::autodetect && copy.files.size() == 1)
      return load(copy.files[0].bytes.bytes(), options);
    if (encoding == Encoding::autodetect) encoding = Encoding::onnx;  // with external data
    for (ModelFile& part : copy.files) part.bytes = spilled(part.bytes);
    return load(copy);
  } catch (const Error& error) {
    constexpr std::string_view nameless = "the buffer";
    std::string message = error.what();
    if (message.starts_with(nameless))
      message.replace(0, nameless.size(), in_quotes(file.native()));
    throw Error(error.code(), message);
  }
}

}  // namespace tercel::serve
