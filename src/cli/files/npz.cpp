#include "cli/files/npz.h"

#include <zip.h>

#include <memory>

#include "cli/files/contents.h"
#include "cli/files/npy.h"
#include "cli/text.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

namespace fs = std::filesystem;

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using Entry = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;

constexpr std::string_view entry_suffix = ".npy";

/// `failure` begins the message if it cannot be opened.
Archive open_archive(const fs::path& path, int flags, std::string_view failure) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail(ErrorCode::bad_input, "{}: {}", failure, cause);
}

Array read_entry(zip_t* archive, const zip_stat_t& status, const fs::path& path) {
  const std::string name = fmt::format("{} in {}", status.name, path.string());
  const uint64_t best_ratio = status.comp_method == ZIP_CM_STORE ? 1 : best_deflate_ratio;
  require(status.comp_size <= fs::file_size(path) && status.size <= status.comp_size * best_ratio,
          "cannot read {}: it claims {} bytes, more than the archive can hold", name, status.size);
  const Entry entry(zip_fopen_index(archive, status.index, 0), zip_fclose);
  require(entry != nullptr, "cannot read {}: {}", name, zip_strerror(archive));

  Array array = read_npy(name, static_cast<int64_t>(status.size), [&](std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const int64_t count = zip_fread(entry.get(), bytes.data(), bytes.size());
      require(count >= 0, "it is damaged: {}", zip_file_strerror(entry.get()));
      require(count > 0, "it is cut short");
      bytes = bytes.subspan(count);
    }
  });
  // libzip compares the checksum only when a read meets the end.
  char extra = 0;
  const bool intact = zip_fread(entry.get(), &extra, 1) == 0;
  require(intact, "cannot read {}: it is damaged, as its checksum shows", name);
  return array;
}

}  // namespace

NamedArrays read_npz(const fs::path& path) {
  const std::string failure = fmt::format("{} is damaged or cut short", path.string());
  const Archive archive = open_archive(path, ZIP_RDONLY, failure);
  NamedArrays arrays;
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t status;
    require(zip_stat_index(archive.get(), index, 0, &status) == 0, "{}", failure);
    std::string_view name = status.name;
    require(name.ends_with(entry_suffix), "{} is not a .npz file: it holds \"{}\"{}", path.string(),
            name, name.ends_with(".pkl") ? ", a Python pickle" : "");
    name.remove_suffix(entry_suffix.size());
    arrays.emplace_back(name, read_entry(archive.get(), status, path));
  }
  return arrays;
}

void write_npz(const fs::path& path, const NamedArrays& arrays) {
  const std::string failure = fmt::format("cannot write {}", path.string());
  require(path.extension() != entry_suffix, "{}: outputs are saved by name, in a .npz", failure);
  // libzip writes a temporary file and renames it, which would replace a link or a device.
  const fs::path target = fs::weakly_canonical(path);
  require(!fs::exists(target) || fs::is_regular_file(target), "{}: it is not a regular file",
          failure);

  Archive archive = open_archive(target, ZIP_CREATE | ZIP_TRUNCATE, failure);
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail(ErrorCode::bad_input, "{}: {}", failure, zip_strerror(archive.get()));
  };
  std::vector<std::string> contents;  // read by libzip when the archive is closed
  contents.reserve(arrays.size());
  for (const auto& [name, array] : arrays) {
    require(name.find('\0') == std::string::npos, "{}: a zip file cannot hold the name \"{}\"",
            failure, one_line(name));
    const std::string& bytes = contents.emplace_back(to_npy(array));
    zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
    check(source != nullptr);
    // A model may list one output twice.
    const std::string entry = name + std::string(entry_suffix);
    const int64_t index = zip_file_add(archive.get(), entry.c_str(), source, ZIP_FL_OVERWRITE);
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();  // closing freed it
}

}  // namespace tercel::cli
