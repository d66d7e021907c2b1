#pragma once

#include <protozero/pbf_writer.hpp>
#include <span>
#include <string_view>

#include "serve/grpc/schema.h"

namespace tercel::serve::rpc {

/// Appends fields to a string. One that is made from another writes a message inside that one's.
using Writer = protozero::pbf_writer;

inline void add_text(Writer& message, Field field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

inline void add_tensor(Writer& message, Field field, std::string_view name,
                       std::string_view datatype, std::span<const int64_t> shape) {
  Writer entry(message, field);
  add_text(entry, tensor::name, name);
  add_text(entry, tensor::datatype, datatype);
  entry.add_packed_int64(tensor::shape, shape.begin(), shape.end());
}

}  // namespace tercel::serve::rpc
