// A plug-in whose table a test fills in, after `dlopen` and before `add_backend`. Each copy of the
// file has a table of its own.

#include "tercel_plugin.h"

const TercelPlugin* tercel_plugin() {
  static TercelPlugin table{};
  return &table;
}
