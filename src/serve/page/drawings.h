#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "serve/service.h"

namespace tercel::serve::page {

/// Pictures of the models' graphs. Each load of a model is drawn once, or fails once. For one
/// thread at a time.
class Drawings {
 public:
  /// In SVG. Throws a `Failure` that says why there is none.
  std::string of(const std::shared_ptr<const ModelInfo>& model);

 private:
  struct Drawing {
    std::weak_ptr<const ModelInfo> model;
    std::variant<std::string, Failure> outcome;
  };

  std::vector<Drawing> drawings_;
};

}  // namespace tercel::serve::page
