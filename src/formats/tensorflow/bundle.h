#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/message.h"
#include "formats/source.h"

namespace tercel::tensorflow {

/// The variables of a SavedModel: an index, and the shards of data that it points into. They are
/// the model's companions, or else the files in the folder "variables" beside it.
class Bundle {
 public:
  explicit Bundle(Source& model);

  Tensor tensor(std::string_view name);

 private:
  struct Entry {
    Message description;
    Tensor value;
  };
  struct Shard {
    const Source* source = nullptr;
    int64_t bytes_taken = 0;
  };

  Shard& shard(int64_t number);
  Tensor read(const Message& description);

  Source& model_;
  std::map<std::string, Entry, std::less<>> entries_;
  int64_t shard_count_ = 0;
  std::map<int64_t, Shard> shards_;
};

/// Whether the bytes end as a checkpoint's index does.
bool is_bundle_index(std::string_view bytes);

}  // namespace tercel::tensorflow
