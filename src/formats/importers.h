#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "formats/source.h"
#include "program/program.h"

namespace tercel {

/// A row of the table of formats.
struct Importer {
  Encoding encoding;
  std::string_view title;
  /// Of its files' names. They matter only for finding a model in a folder.
  std::array<std::string_view, 2> endings;

  /// Whether the bytes begin as its models do, even if they are cut short. Never throws.
  bool (*recognizes)(std::string_view bytes);
  /// Its errors need not name the model: "it has no outputs".
  Program (*import_model)(Source& source, const LoadOptions& options);
  std::vector<OperatorInfo> (*operators)();

  bool has_signatures = false;
  /// Whether a model may be given in several files. See `Source::companions`.
  bool takes_companions = false;
};

/// In the order in which they are tried: formats whose first bytes give them away come first.
std::span<const Importer> importers();

}  // namespace tercel
