#pragma once

#include "formats/pytorch/archive/zip.h"
#include "formats/source.h"
#include "program/program.h"

namespace tercel::pytorch {

/// Reads an archive of `torch.export.save`: its "model", or the one that the options name as the
/// signature.
Program import_exported(Zip& archive, const Source& source, const LoadOptions& options);

}  // namespace tercel::pytorch
