#pragma once

#include <string_view>
#include <vector>

#include "formats/source.h"
#include "program/program.h"

namespace tercel::pytorch {

/// Whether the bytes begin as one of PyTorch's archives, or as a pickle. That takes in the files of
/// `torch.save`, which are refused with advice.
bool recognizes(std::string_view bytes);

/// Reads an archive of `torch.export.save` or of `torch.jit.save`.
Program import_model(Source& source, const LoadOptions& options);

std::vector<OperatorInfo> operators();

}  // namespace tercel::pytorch
