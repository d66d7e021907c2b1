#include "formats/pytorch/import.h"

#include "core/fail.h"
#include "formats/pytorch/archive/zip.h"
#include "formats/pytorch/exported/program.h"
#include "formats/pytorch/script/module.h"

namespace tercel::pytorch {
namespace {

// What `torch.save` wrote before PyTorch 1.6: a pickle of a magic number, and then more pickles.
constexpr std::string_view old_signature =
    "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

[[noreturn]] void refuse_pickle(std::string_view pickle) {
  const bool has_module = pickle.find("_forward_hooks") != std::string_view::npos;
  fail(ErrorCode::invalid_model,
       "it is {}, as torch.save writes. {} and save that with "
       "torch.export.save(torch.export.export(model.eval(), example_inputs), \"model.pt2\")",
       has_module ? "a pickled module, which names its Python classes but holds none of their code"
                  : "a state dict or a checkpoint, which holds weights but no graph",
       has_module ? "Load it in Python," : "Build the model in Python, call load_state_dict,");
}

}  // namespace

bool recognizes(std::string_view bytes) {
  if (bytes.starts_with(old_signature)) return true;
  if (!bytes.starts_with("PK\3\4") || bytes.size() < 30) return false;
  // PyTorch's writer aligns each entry with a field of its own, which follows the name.
  const size_t name_size = static_cast<uint8_t>(bytes[26]);
  if (bytes.substr(std::min(30 + name_size, bytes.size())).starts_with("FB")) return true;
  try {
    const Zip archive(bytes);
    return archive.has("data.pkl") || archive.has("archive_format") ||
           archive.has("serialized_exported_program.json");
  } catch (const Error&) {
    return false;
  }
}

Program import_model(Source& source, const LoadOptions& options) {
  constexpr size_t most_searched = size_t{1} << 20;
  if (source.bytes().starts_with(old_signature))
    refuse_pickle(source.bytes().substr(0, most_searched));
  if (!Zip::is_whole(source.bytes())) fail_as_truncated(source);
  Zip archive(source.bytes());
  if (archive.has("byteorder") && archive.read("byteorder") != "little")
    fail(ErrorCode::unsupported, "it was saved on a big-endian machine");
  if (archive.has("archive_format")) return import_exported(archive, source, options);
  if (archive.has("serialized_exported_program.json")) {
    fail(ErrorCode::unsupported,
         "it is an exported program from before PyTorch 2.8; export it again with a newer one");
  }
  if (archive.has("constants.pkl")) return import_script(archive, source, options);
  if (archive.has("data.pkl")) refuse_pickle(archive.read("data.pkl"));
  fail(ErrorCode::invalid_model,
       "it is an archive of PyTorch's that holds neither an exported program nor TorchScript");
}

}  // namespace tercel::pytorch
