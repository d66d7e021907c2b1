#pragma once

// A safetensors file is the length of its header in 8 bytes, the header in JSON, and the elements.

#include <map>
#include <string>
#include <vector>

#include "core/file.h"
#include "tercel/dtype.h"
#include "tercel/shape.h"

namespace tercel::safetensors {

struct Entry {
  std::string name;
  DType dtype;
  Shape shape;
  int64_t offset = 0;  ///< From the start of the file.

  /// Elements of 4 bits lie two to a byte.
  bool is_packed() const { return dtype == DType::f4e2m1; }
  int64_t byte_size() const;
};

struct Header {
  std::vector<Entry> entries;
  std::map<std::string, std::string> metadata;
};

/// Checks that the entries cover the rest of the file exactly.
Header read_header(const File& file);

/// The bytes that come before the elements, if those follow in the order of the entries.
std::string encode(const Header& header);

}  // namespace tercel::safetensors
