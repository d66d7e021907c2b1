#include "serve/page/drawings.h"

#include <algorithm>

#include "graph/svg.h"
#include "tercel/error.h"

namespace tercel::serve::page {
namespace {

// A graph takes about 120 bytes of DOT an operator. Past the first size, a careful layout can take
// minutes, most of them for edges that span many layers.
constexpr size_t most_bytes_with_care = size_t{64} << 10;
constexpr size_t most_bytes = size_t{1} << 20;
constexpr std::chrono::seconds most_time{10};

std::variant<std::string, Failure> draw(const Model& model) {
  std::string dot = model.to_dot();
  if (dot.size() > most_bytes) {
    return Failure(Fault::unsupported,
                   fmt::format("the graph takes {} bytes of DOT, and the server draws up to {}",
                               dot.size(), most_bytes));
  }
  if (dot.size() > most_bytes_with_care) {
    dot.insert(dot.rfind('}'), "graph [nslimit=0.1, mclimit=0.1, splines=line];");
  }
  try {
    return to_svg(dot, most_time);
  } catch (const Error& error) {
    return Failure(Fault::unsupported, error.what());
  }
}

}  // namespace

std::string Drawings::of(const std::shared_ptr<const ModelInfo>& model) {
  std::erase_if(drawings_, [](const Drawing& drawing) { return drawing.model.expired(); });
  auto found = std::ranges::find(drawings_, model,
                                 [](const Drawing& drawing) { return drawing.model.lock(); });
  if (found == drawings_.end()) {
    found = drawings_.insert(found, {model, draw(model->session.model())});
  }
  if (const auto* failure = std::get_if<Failure>(&found->outcome)) throw Failure(*failure);
  return std::get<std::string>(found->outcome);
}

}  // namespace tercel::serve::page
