#include "options.h"

#include <utility>

#include "tercel/device.h"

namespace tercel::python {
namespace {

std::map<std::string, Shape> as_shapes(nb::handle value) {
  std::map<std::string, Shape> shapes;
  for (const auto [key, extents] : as_dict(value, "shapes")) {
    const std::string name = as_string(key, "an input's name");
    const std::string what = fmt::format("the shape of {:?}", name);
    Shape& shape = shapes[name];
    for (const nb::handle extent : as_tuple(extents, what)) {
      shape.push_back(as_integer(extent, "an extent in " + what));
    }
  }
  return shapes;
}

}  // namespace

int as_count(nb::handle value, std::string_view what) {
  const int64_t count = as_integer(value, what);
  if (!std::in_range<int>(count)) refuse("{} must fit in 32 bits, but is {}", what, count);
  return static_cast<int>(count);
}

SessionOptions as_options(nb::handle device, nb::handle threads, nb::handle precision,
                          nb::handle batch, nb::handle shapes, nb::handle disabled_rules) {
  SessionOptions options;
  options.device = nb::isinstance<DeviceInfo>(device) ? nb::cast<DeviceInfo>(device).name
                                                      : as_string(device, "device");
  if (!threads.is_none()) options.threads = as_count(threads, "threads");
  options.precision = as_string(precision, "precision");
  if (!batch.is_none()) options.batch = as_integer(batch, "batch");
  if (!shapes.is_none()) options.shapes = as_shapes(shapes);
  for (const nb::handle rule : as_tuple(disabled_rules, "disabled_rules")) {
    options.disabled_rules.push_back(as_string(rule, "a rule's name"));
  }
  return options;
}

}  // namespace tercel::python
