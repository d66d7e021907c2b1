#include "graph/tracking.h"

namespace tercel {
namespace {

thread_local int deferrals = 0;

}  // namespace

Deferral::Deferral() { ++deferrals; }
Deferral::~Deferral() { --deferrals; }
bool Deferral::is_active() { return deferrals > 0; }

Tensor alias(const Tensor& x) { return make_tracked(kind::Reshape{}, {x}, x.dtype(), x.shape()); }

Tensor unchanged(const Tensor& x) {
  return is_float(x.dtype()) && is_tracked(x) && !Deferral::is_active() ? alias(x) : x;
}

}  // namespace tercel
