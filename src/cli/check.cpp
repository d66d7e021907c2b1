#include "tercel/check.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/findings.h"
#include "runtime/target.h"

namespace tercel::cli {

bool check(const CheckFlags& flags) {
  check_options(flags.session);  // here, or the error would be put down to the inputs
  const Model model = load(flags.model, flags.loading);
  Examination examination{flags.model, choose_inputs(model, flags.inputs)};
  try {
    examination.result = tercel::check(model, examination.inputs.values(), flags.session);
  } catch (const Error& error) {
    throw Error(error.code(), examination.inputs.explain(error));
  }
  if (flags.json) {
    print_json(examination);
  } else {
    Table setup("<<");
    setup.add({"Model", flags.model});
    examination.inputs.describe_in(setup);
    setup.print();
    fmt::print("\n{}\n", describe(examination.result));
  }
  return !examination.result.difference;
}

}  // namespace tercel::cli
