#include "fuzz/targets.h"

#include <fmt/format.h>

#include "cli/files/labels.h"
#include "cli/files/npy.h"
#include "cli/files/npz.h"
#include "cli/files/picture_metadata.h"
#include "core/fingerprint.h"
#include "core/text.h"
#include "formats/pytorch/archive/pickle.h"
#include "formats/pytorch/script/syntax.h"
#include "formats/read.h"
#include "fuzz/model_run.h"
#include "fuzz/parts.h"
#include "fuzz/requests.h"
#include "plugins/referred_files.h"
#include "support/memory_file.h"
#include "tercel/fork.h"
#include "tercel/safetensors.h"

namespace tercel::fuzz {
namespace {

constexpr int64_t heap_budget = 1'000'000;

std::string little_endian(size_t number, int bytes) {
  return {reinterpret_cast<const char*>(&number), static_cast<size_t>(bytes)};
}

/// A zip file of names and contents in turn. Those that are stored need no checksum for PyTorch.
std::string zipped(std::span<const std::string> parts) {
  std::string entries;
  std::string directory;
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    const std::string size = little_endian(parts[i + 1].size(), 4);
    const std::string header = std::string(14, '\0').append(size).append(size) +
                               little_endian(parts[i].size(), 2) + little_endian(0, 2);
    directory += "PK\1\2" + little_endian(0, 2) + header + std::string(10, '\0') +
                 little_endian(entries.size(), 4) + parts[i];
    entries += "PK\3\4" + header + parts[i] + parts[i + 1];
  }
  const std::string count = little_endian(parts.size() / 2, 2);
  return entries + directory + "PK\5\6" + little_endian(0, 4) + count + count +
         little_endian(directory.size(), 4) + little_endian(entries.size(), 4) +
         little_endian(0, 2);
}

std::vector<ModelPart> parts_of(std::span<const std::string> files) {
  std::vector<ModelPart> parts;
  for (const std::string& file : files) parts.emplace_back(std::as_bytes(std::span(file)));
  return parts;
}

/// The first part gives the inputs of a run, and the others are files, or an archive's entries.
template <Encoding Format>
void load_and_run(std::string_view input) {
  const std::vector<std::string> parts = split(input, part_separator);
  std::vector<std::string> files(parts.begin() + 1, parts.end());
  if (Format == Encoding::pytorch) files = {zipped(files)};
  exercise(load(parts_of(files), {.encoding = Format}), parts.front());
}

/// Of any format, which is found out. A plug-in's files are listed without the importer.
void load_files(std::string_view input) {
  const std::vector<std::string> files = split(input, part_separator);
  ModelOrigin origin = open_model(parts_of(files), {});
  plugins::with_referred_files(origin);
  import_model(origin);
}

void read_zip(std::string_view input) {
  if (!pytorch::Zip::is_whole(input)) return;
  pytorch::Zip archive(input);
  for (const char* name : {"data.pkl", "constants.pkl", "code/__torch__.py", "models/model.json"}) {
    if (archive.has(name)) archive.read(name);
  }
}

void read_pickle(std::string_view input) {
  pytorch::Heap heap(heap_budget);
  pytorch::unpickle(heap, input, [](const pytorch::StoredTensor&) { return pytorch::Object(); });
}

void parse_script(std::string_view input) {
  pytorch::Heap heap(heap_budget);
  pytorch::parse_file(heap, input);
}

/// The input lacks the checksum that ends a table.
void read_fork_table(std::string_view input) {
  const std::string checksum = in_hex(Fingerprint::of_bytes(std::as_bytes(std::span(input))));
  load_fork_table(memory_file(fmt::format("{}{}\n", input, checksum)));
  clear_fork_table();
}

constexpr auto table = std::to_array<Target>({
    {"onnx", load_and_run<Encoding::onnx>, Encoding::onnx},
    {"openvino", load_and_run<Encoding::openvino>, Encoding::openvino},
    {"tflite", load_and_run<Encoding::tflite>, Encoding::tflite},
    {"tensorflow", load_and_run<Encoding::tensorflow>, Encoding::tensorflow},
    {"pytorch", load_and_run<Encoding::pytorch>, Encoding::pytorch},
    {"files", load_files},
    {"zip", read_zip},
    {"pickle", read_pickle},
    {"torchscript", parse_script},
    {"safetensors", [](std::string_view input) { load_safetensors(memory_file(input)); }},
    {"npy", [](std::string_view input) { cli::to_npy(cli::read_npy(memory_file(input))); }},
    {"npz", [](std::string_view input) { cli::read_npz(memory_file(input)); }},
    {"picture", [](std::string_view input) { cli::orientation_of(input); }},
    {"labels", [](std::string_view input) { cli::read_labels(memory_file(input)); }},
    {"fork_table", read_fork_table},
    {"http", read_http_request},
    {"json", read_json_request},
    {"grpc", read_grpc_tensor},
});

}  // namespace

std::span<const Target> targets() { return table; }

}  // namespace tercel::fuzz
