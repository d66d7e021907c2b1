#pragma once

// Python's values, as far as they are known while a model is loaded. What only a run can tell is a
// `Symbol`. Everything that can change lives in a `Cell`, so branches and loops can undo and merge
// all changes in one way.

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <variant>
#include <vector>

#include "formats/pytorch/operators/arguments.h"
#include "program/program.h"

namespace tercel::pytorch {

struct Aggregate;
struct Cell;

struct Symbol {
  Slot slot;
  Type type;
  bool may_be_none = false;
  /// Whether the model has written to a tensor that may or may not share its memory.
  bool in_doubt = false;
  /// Of a view: what its parent held when this was read from it.
  Slot made_from = left_out;

  bool operator==(const Symbol&) const = default;
};

/// A module, class or function, by its dotted path.
struct Name {
  std::string_view path;
  bool operator==(const Name&) const = default;
};

/// What stands in for a value.
enum class Absence : uint8_t {
  unset,      ///< A variable has none yet.
  undefined,  ///< TorchScript's filler, on paths that never read it.
};

/// A value that Tercel cannot hold. That is an error only if the model uses it.
struct Unusable {
  std::string_view what;
  bool operator==(const Unusable&) const = default;
};

using None = std::monostate;

/// A tensor is a cell with a symbol in it. A list or a dict is one with an aggregate or a symbol.
using Object = std::variant<None, bool, int64_t, double, std::string_view, Symbol, Cell*,
                            Aggregate*, Name, Absence, Unusable>;
using Objects = std::vector<Object>;

/// It never changes once it is built. An instance's items are cells, one for each attribute.
struct Aggregate {
  enum class Form : uint8_t { tuple, list, dict, instance };

  Form form;
  Objects items;
  Objects keys;           ///< Of a dict, an instance or a named tuple.
  std::string_view type;  ///< The class of an instance or a named tuple.
  /// A symbol, if a run may find None in its place.
  Object is_present = true;

  /// Null if there is none.
  const Object* find(const Object& key) const;
};

using Form = Aggregate::Form;

/// An operator with its arguments.
struct Operation {
  std::string name;
  std::shared_ptr<const Binding> binding;
  std::vector<Slot> operands;
  /// Which one of a list of results is meant.
  std::optional<int64_t> item;
  /// Whether it applies to each part of a complex tensor.
  bool by_parts = false;
};

struct Cell {
  Object content;
  int64_t born;

  // Of a tensor or a list:
  bool is_contiguous = true;  ///< If not, it still may be.
  bool has_views = false;
  int depth = 0;  ///< Of views on views.
  Cell* parent = nullptr;
  std::shared_ptr<const Operation> view;  ///< What reads it from `parent`, its first operand.
  /// The cells that it may or may not be an alias of, and the converse.
  std::vector<Cell*> sources;
  std::vector<Cell*> heirs;
};

/// The writes to the cells that were born before some time.
struct Journal {
  int64_t since = 0;
  std::vector<std::pair<Cell*, Object>> entries;
  std::unordered_set<const Cell*> written;

  /// Undoes the writes, or does them again.
  void toggle();
};

/// Owns the objects, and bounds the work that a file can ask for.
class Heap {
 public:
  explicit Heap(int64_t budget) : budget_(budget) {}

  /// In units of about one object. Throws when the budget is spent.
  void spend(int64_t work);
  bool has_spent(int64_t work) const { return spent_ >= work; }
  int64_t now() const { return std::ssize(cells_); }

  std::string_view text(std::string text);
  Aggregate* aggregate(Aggregate value);
  Cell* cell(Object content);
  Aggregate* tuple(Objects items) { return aggregate({Form::tuple, std::move(items)}); }
  Cell* list(Objects items) { return cell(aggregate({Form::list, std::move(items)})); }

  void write(Cell* cell, Object content);
  /// Gives the journal that was open before.
  Journal* open(Journal* journal) { return std::exchange(journal_, journal); }

 private:
  int64_t budget_;
  int64_t spent_ = 0;
  std::deque<std::string> texts_;
  std::deque<Aggregate> aggregates_;
  std::deque<Cell> cells_;
  Journal* journal_ = nullptr;
};

/// What is in it if it is a cell, and otherwise itself.
const Object& contents_of(const Object& object);

/// Null unless the object or its contents are one.
template <class T>
const T* if_holds(const Object& object) {
  return std::get_if<T>(&contents_of(object));
}
const Aggregate* if_aggregate(const Object& object, std::optional<Form> form = {});

/// Throws `unsupported`, and says that the model has this in place of `wanted`.
[[noreturn]] void refuse(const Object& object, std::string_view wanted);

/// These throw unless the object is one, and is known at load.
int64_t known_integer(const Object& object);
std::string_view known_text(const Object& object);
const Aggregate& known_aggregate(const Object& object);

/// As Python's `str`, with "?" for what is not known.
std::string to_text(const Object& object, int depth = 0);

}  // namespace tercel::pytorch
