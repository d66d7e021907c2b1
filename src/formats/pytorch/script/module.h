#pragma once

#include "formats/pytorch/archive/zip.h"
#include "formats/source.h"
#include "program/program.h"

namespace tercel::pytorch {

/// Reads an archive of `torch.jit.save`: its `forward`, or the method that the options name as the
/// signature.
Program import_script(Zip& archive, const Source& source, const LoadOptions& options);

}  // namespace tercel::pytorch
