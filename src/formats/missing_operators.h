#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tercel {

/// Collects the operators that a model uses and Tercel lacks, so that one message names them all.
class MissingOperators {
 public:
  /// It is no `Error`, so that nothing adds to it on its way to `import_model`, which makes it one.
  struct Refusal {
    std::string list;  ///< The end of a sentence: "2 operators that Tercel lacks: ...".
  };

  void add(std::string_view operation, std::string_view node);
  bool empty() const { return uses_.empty(); }

  /// Throws a `Refusal` unless it is empty.
  void expect_none() const;

 private:
  struct Uses {
    int64_t count = 0;
    std::string first_node;
  };

  std::map<std::string, Uses> uses_;
};

}  // namespace tercel
