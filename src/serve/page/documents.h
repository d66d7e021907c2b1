#pragma once

// The JSON that the page reads. It is no part of the protocol.

#include <string>

#include "serve/service.h"

namespace tercel::serve::page {

/// What changes: which models there are, and how they fare.
std::string status_of(const Service& service);

/// What does not, until the model is replaced.
std::string description_of(const ModelInfo& model);

}  // namespace tercel::serve::page
