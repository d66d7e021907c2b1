#pragma once

// For timing and comparing sessions, whatever kinds of values their model has.

#include <functional>
#include <vector>

#include "tercel/model.h"

namespace tercel {

/// A run on these inputs, by the quickest way that the model allows. Each gets new outputs, since
/// their shapes can follow from random numbers.
std::function<void()> repeatable_run(const Session& session, const NamedValues& inputs);

/// The arrays in a run's results, in order.
std::vector<Array> arrays_in(const NamedValues& results);

}  // namespace tercel
