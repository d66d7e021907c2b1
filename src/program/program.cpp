#include "program/program.h"

namespace tercel {

void for_each_step(const Region& region, const std::function<void(const Step&)>& visit) {
  for (const Step& step : region.steps) {
    visit(step);
    for (const auto& [name, attribute] : step.attributes) {
      if (const auto* body = std::get_if<Body>(&attribute)) for_each_step(**body, visit);
    }
  }
}

}  // namespace tercel
