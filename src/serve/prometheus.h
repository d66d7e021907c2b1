#pragma once

#include <span>
#include <string>

#include "serve/service.h"

namespace tercel::serve {

/// The metrics of these models and of the process, in Prometheus's text format.
std::string prometheus_text(std::span<const ModelStatus> models);

}  // namespace tercel::serve
