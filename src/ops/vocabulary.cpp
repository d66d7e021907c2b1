#include "ops/vocabulary.h"

#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/fail.h"
#include "tercel/functions.h"

namespace tercel::ops {
namespace {

DType widest_like(DType dtype) {
  if (is_float(dtype)) return DType::f64;
  return is_integer(dtype) ? DType::i64 : dtype;
}

std::string_view key_of(Text text) { return text.view(); }
int64_t key_of(int64_t number) { return number; }

int64_t key_of(double number) {
  return std::bit_cast<int64_t>(std::isnan(number) ? std::numeric_limits<double>::quiet_NaN()
                                                   : number + 0.0);  // which turns -0 into 0
}

// The standard hash of an integer is the integer, so a file could put all its keys in one bucket.
struct Hash {
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  size_t operator()(int64_t number) const {
    return (*this)({reinterpret_cast<const char*>(&number), sizeof number});
  }
};

std::string label_of(Text text) { return fmt::format("{:?}", text.view()); }
std::string label_of(auto number) { return fmt::format("{}", number); }

/// The kernel keeps `keys`, to whose strings its table refers.
template <class T>
Kernel look_up(const Array& keys, Vocabulary::Strangers strangers) {
  std::unordered_map<decltype(key_of(T())), int64_t, Hash> table(keys.size());
  for (int64_t position = 0; const T key : keys.values<const T>()) table[key_of(key)] = position++;
  return row_kernel("look_up", [keys, strangers, table = std::move(table)](
                                   std::span<const Array> in, const Array& out, int) {
    int64_t* position = out.values<int64_t>().data();
    for (const T element : in[0].values<const T>()) {
      const auto found = table.find(key_of(element));
      if (found == table.end() && strangers == Vocabulary::Strangers::are_errors) {
        fail(ErrorCode::bad_input, "{} is not a known category", label_of(element));
      }
      *position++ = found != table.end() ? found->second : keys.size();
    }
  });
}

Kernel look_up(const Array& keys, Vocabulary::Strangers strangers) {
  if (keys.dtype() == DType::string) return look_up<Text>(keys, strangers);
  return is_float(keys.dtype())
             ? look_up<double>(Array::of({keys.size()}, keys.to_doubles()), strangers)
             : look_up<int64_t>(Array::of({keys.size()}, keys.to_integers()), strangers);
}

}  // namespace

Vocabulary::Vocabulary(const Array& keys, Strangers strangers)
    : dtype_(keys.dtype()), size_(keys.size()), kernel_(look_up(keys, strangers)) {}

Tensor Vocabulary::positions(const Tensor& x) const {
  const DType wide = widest_like(dtype_);
  require(widest_like(x.dtype()) == wide, "cannot look for {} among keys of {}", x.dtype(), dtype_);
  return apply_kernel(kernel_, {cast(x, wide)}, DType::i64, x.shape());
}

}  // namespace tercel::ops
