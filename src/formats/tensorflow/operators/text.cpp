// Strings, and tables to look them or integers up in.

#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/vocabulary.h"

namespace tercel::tensorflow {
namespace {

/// The operation that fills a table stands for it.
LazyValues table_of(const Call& call) {
  require(call.input(1).rank() == 1 && call.input(1).shape() == call.input(2).shape(),
          "a table needs one value for each key");
  return {LazyMap{call.input(1), call.input(2)}};
}

Tensor look_up(const Call& call) {
  const auto& [keys, values] = map_in(call.value(0));
  struct Index {
    Fingerprint keys;
    ops::Vocabulary vocabulary;
  };
  const auto make = [&, &keys = keys] {
    return Index{identity_of(keys), ops::Vocabulary(call.compute(keys))};
  };
  // As a rule, a step sees one table only.
  const Index& kept = call.once(make);
  const Tensor positions =
      (kept.keys == identity_of(keys) ? kept : make()).vocabulary.positions(call.input(1));
  return take(pad(values, {0}, {1}, scalar_input(call, 2)), positions, 0);
}

Tensor table_size(const Call& call) {
  return scalar(DType::i64, static_cast<double>(map_in(call.value(0)).keys.size()));
}

}  // namespace

Family text_operators() {
  return {
      {"InitializeTableV2", table_of},
      {"LookupTableFindV2", look_up},
      {"LookupTableImportV2", table_of},
      {"LookupTableSizeV2", table_size},
  };
}

}  // namespace tercel::tensorflow
