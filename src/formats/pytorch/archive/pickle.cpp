#include "formats/pytorch/archive/pickle.h"

#include <bit>
#include <unordered_map>

#include "formats/pytorch/archive/cursor.h"
#include "formats/pytorch/archive/element_types.h"

namespace tercel::pytorch {
namespace {

/// The opcodes of protocol 2.
enum Opcode : uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  float8 = 'G',
  int4 = 'J',
  uint1 = 'K',
  uint2 = 'M',
  none = 'N',
  persistent_id = 'Q',
  reduce = 'R',
  text4 = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  get1 = 'h',
  get4 = 'j',
  put1 = 'q',
  put4 = 'r',
  set_item = 's',
  tuple = 't',
  set_items = 'u',
  empty_dict = '}',
  protocol = 0x80,
  new_object = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  yes = 0x88,
  no = 0x89,
  long1 = 0x8A,
};

[[noreturn]] void fail_as_damaged() { fail(ErrorCode::invalid_model, "a pickle in it is damaged"); }

Shape shape_of(const Object& object) {
  Shape shape;
  for (const Object& item : known_aggregate(object).items) shape.push_back(known_integer(item));
  return shape;
}

class Unpickler {
 public:
  Unpickler(Heap& heap, std::string_view bytes, const std::function<Object(StoredTensor)>& load)
      : heap_(heap), cursor_(bytes), load_(load) {}

  Object run() {
    for (auto opcode = next_opcode(); opcode != stop; opcode = next_opcode()) execute(opcode);
    return top();
  }

 private:
  Opcode next_opcode() {
    heap_.spend(1);
    return static_cast<Opcode>(cursor_.number(1));
  }

  void execute(Opcode opcode) {
    switch (opcode) {
      case protocol: cursor_.take(1); break;
      case persistent_id: break;  // a storage is the tuple that describes it
      case mark: marks_.push_back(stack_.size()); break;
      case put1: memo_[cursor_.number(1)] = top(); break;
      case put4: memo_[cursor_.number(4)] = top(); break;
      case append: add_items(pop(1), Form::list); break;
      case appends: add_items(pop_to_mark(), Form::list); break;
      case set_item: add_items(pop(2), Form::dict); break;
      case set_items: add_items(pop_to_mark(), Form::dict); break;
      case build: set_state(pop(1)[0]); break;
      default: stack_.push_back(value_of(opcode));
    }
  }

  Object value_of(Opcode opcode) {
    switch (opcode) {
      case none: return {};
      case yes: return true;
      case no: return false;
      case uint1: return static_cast<int64_t>(cursor_.number(1));
      case uint2: return static_cast<int64_t>(cursor_.number(2));
      case int4: return signed_number(4);
      case long1: return signed_number(cursor_.number(1));
      case float8: return std::bit_cast<double>(__builtin_bswap64(cursor_.number(8)));
      case text4: return cursor_.take(cursor_.number(4));
      case empty_list: return heap_.list({});
      case empty_dict: return heap_.cell(heap_.aggregate({Form::dict}));
      case empty_tuple: return heap_.tuple({});
      case tuple1:
      case tuple2:
      case tuple3: return heap_.tuple(pop(opcode - tuple1 + 1));
      case tuple: return heap_.tuple(pop_to_mark());
      case get1: return remembered(cursor_.number(1));
      case get4: return remembered(cursor_.number(4));
      case global: {
        const std::string module(cursor_.line());
        return Name{heap_.text(module + "." + std::string(cursor_.line()))};
      }
      case new_object: return heap_.aggregate({.form = Form::instance, .type = path_of(pop(2)[0])});
      case reduce: {
        const Objects parts = pop(2);
        // The member of an enumeration is its class and its value, and stands for that value.
        if (if_aggregate(parts[1]) == nullptr) return parts[1];
        return described(path_of(parts[0]), known_aggregate(parts[1]).items);
      }
      default: fail(ErrorCode::invalid_model, "a pickle in it has the opcode {:#x}", int{opcode});
    }
  }

  /// What a call of that function would stand for.
  Object described(std::string_view function, const Objects& arguments) {
    if (function == "collections.OrderedDict") return heap_.cell(heap_.aggregate({Form::dict}));
    if (function == "torch.device") return std::string_view("cpu");
    if (function == "torch._utils._rebuild_tensor_v2") return tensor(arguments, false);
    if (function == "torch._utils._rebuild_qtensor") return tensor(arguments, true);
    const bool only_tags =
        function.starts_with("torch.jit._pickle.") || function == "torch._utils._rebuild_parameter";
    if (only_tags && !arguments.empty()) return arguments[0];
    return Unusable{heap_.text(fmt::format("the objects that {:?} makes", function))};
  }

  Object tensor(const Objects& arguments, bool is_quantized) {
    if (arguments.size() < 5) fail_as_damaged();
    const Objects& storage = known_aggregate(arguments[0]).items;
    if (storage.size() < 3) fail_as_damaged();
    const int64_t code = code_of_global(path_of(storage[1]));
    if (code < 0)
      return Unusable{heap_.text(fmt::format("tensors in a {:?}", path_of(storage[1])))};
    StoredTensor stored{std::string(known_text(storage[2])), code, shape_of(arguments[2]),
                        shape_of(arguments[3]), known_integer(arguments[1])};
    if (is_quantized) {
      const Objects& scheme = known_aggregate(arguments[4]).items;
      if (scheme.size() < 3) fail_as_damaged();
      if (path_of(scheme[0]).ends_with("_float_qparams"))
        return Unusable{"zero points that are floats"};
      stored.quantization.assign(scheme.begin() + 1, scheme.end());
    }
    return load_(std::move(stored));
  }

  void add_items(const Objects& items, Form form) {
    if (if_aggregate(top(), form) == nullptr || (form == Form::dict && items.size() % 2 != 0))
      fail_as_damaged();
    Aggregate& container = **if_holds<Aggregate*>(top());
    for (size_t i = 0; i < items.size(); ++i)
      (form == Form::dict && i % 2 == 0 ? container.keys : container.items).push_back(items[i]);
  }

  void set_state(const Object& state) {
    if (if_aggregate(top(), Form::instance) == nullptr) return;  // a state dict's metadata
    Aggregate& instance = **if_holds<Aggregate*>(top());
    const Aggregate* attributes = if_aggregate(state, Form::dict);
    instance.keys =
        attributes != nullptr ? attributes->keys : Objects{std::string_view("__state__")};
    instance.items = attributes != nullptr ? attributes->items : Objects{state};
    for (Object& item : instance.items) item = heap_.cell(item);
  }

  static std::string_view path_of(const Object& object) {
    const auto* name = std::get_if<Name>(&object);
    if (name == nullptr) fail_as_damaged();
    return name->path;
  }

  int64_t signed_number(size_t width) {
    if (width > 8) fail(ErrorCode::unsupported, "a pickle in it has an integer of {} bytes", width);
    const size_t spare = 64 - 8 * width;
    return width == 0 ? 0 : static_cast<int64_t>(cursor_.number(width) << spare) >> spare;
  }

  Object remembered(uint64_t key) const {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail_as_damaged();
    return found->second;
  }

  const Object& top() const {
    if (stack_.empty()) fail_as_damaged();
    return stack_.back();
  }

  Objects pop(size_t count) {
    if (count > stack_.size()) fail_as_damaged();
    Objects items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Objects pop_to_mark() {
    if (marks_.empty()) fail_as_damaged();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  Heap& heap_;
  Cursor cursor_;
  const std::function<Object(StoredTensor)>& load_;
  Objects stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Object> memo_;
};

}  // namespace

Object unpickle(Heap& heap, std::string_view bytes,
                const std::function<Object(StoredTensor)>& load) {
  return Unpickler(heap, bytes, load).run();
}

}  // namespace tercel::pytorch
