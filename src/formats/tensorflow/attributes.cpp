#include "formats/tensorflow/attributes.h"

#include "formats/tensorflow/fields.h"
#include "formats/tensorflow/tensors.h"

namespace tercel::tensorflow {

std::optional<Attribute> read_attribute(const Message& value, const Source& source) {
  using namespace field::attribute;
  const Message items = value.message(list);
  for (const Field integer : {i, b, type}) {
    if (value.has(integer)) return value.integer(integer);
    if (items.has(integer)) return items.numbers<int64_t>(integer);
  }
  if (value.has(f)) return value.real(f);
  if (items.has(f)) return items.numbers<float>(f);
  if (value.has(s)) return std::string(value.text(s));
  if (const std::vector<std::string_view> texts = items.texts(s); !texts.empty())
    return Strings(texts.begin(), texts.end());
  if (value.has(tensor)) return read_tensor(value.message(tensor), source);
  if (value.has(shape) && value.message(shape).integer(field::shape::unknown_rank) == 0)
    return read_extents(value.message(shape));
  return {};
}

}  // namespace tercel::tensorflow
