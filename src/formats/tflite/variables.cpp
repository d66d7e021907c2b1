#include "formats/tflite/variables.h"

#include "core/fail.h"

namespace tercel::tflite {

void Variables::initialize(const std::string& name, const Tensor& value) {
  if (!value) fail(ErrorCode::unsupported, "the variable {:?} does not start as a constant", name);
  const Slot slot = builder_.new_slot();
  builder_.add_constant(slot, value);
  variables_[name] = {value, slot, slot};
}

void Variables::assign(const std::string& name, Slot value) { variables_[name].latest = value; }

Slot Variables::read(const std::string& name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end()) {
    fail(ErrorCode::unsupported, "it reads the variable {:?}, which has no initial value", name);
  }
  return found->second.latest;
}

void Variables::expose_changed() {
  for (const auto& [name, variable] : variables_) {
    if (!variable.initial || variable.latest == variable.first) continue;
    ValueInfo info{name, variable.initial.dtype(), std::vector<Dimension>()};
    for (const int64_t extent : variable.initial.shape()) info.shape->push_back({extent});
    builder_.add_input(variable.first, info);
    info.name += ".next";
    builder_.add_output(variable.latest, std::move(info));
  }
}

}  // namespace tercel::tflite
