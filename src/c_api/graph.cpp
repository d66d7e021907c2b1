#include "c_api/graph.h"

#include <algorithm>

#include "c_api/status.h"

namespace tercel::c_api {

DescribedGraph::DescribedGraph(BuiltGraph built)
    : built_(std::move(built)), choices_(built_.session().stats()) {
  const Model& model = built_.model();
  const auto& state = built_.session().options().state;
  for (const ValueInfo& info : model.inputs()) {
    const bool is_fed =
        std::ranges::any_of(state, [&](const auto& pair) { return pair.second == info.name; });
    inputs_.push_back(describe_port(info, is_fed));
  }
  for (const ValueInfo& info : model.optional_inputs())
    inputs_.push_back(describe_port(info, true));
  for (const ValueInfo& info : model.outputs()) outputs_.push_back(describe_port(info, false));
}

tercel_port DescribedGraph::describe_port(const ValueInfo& info, bool is_optional) {
  PortAxes& axes = axes_.emplace_back();
  if (info.shape) {
    for (const Dimension& axis : *info.shape) {
      axes.extents.push_back(axis.extent.value_or(-1));
      axes.names.push_back(axis.name.c_str());
    }
  }
  return {.name = info.name.c_str(),
          .dtype = info.declares_dtype ? static_cast<tercel_dtype>(info.dtype) : TERCEL_UNDECLARED,
          .rank = info.shape ? static_cast<int32_t>(info.shape->size()) : -1,
          .shape = axes.extents.data(),
          .axis_names = axes.names.data(),
          .is_tensor = !info.declares_dtype || info.kind == ValueKind::tensor,
          .is_optional = is_optional || info.may_be_absent};
}

tercel_graph_info DescribedGraph::info() const {
  return {.name = built_.model().name().c_str(),
          .encoding = static_cast<tercel_encoding>(built_.encoding()),
          .target = static_cast<tercel_target>(built_.target()),
          .device = choices_.device.c_str(),
          .backend = choices_.backend.c_str(),
          .backend_reason = choices_.backend_reason.c_str(),
          .threads = choices_.threads,
          .input_count = inputs_.size(),
          .inputs = inputs_.data(),
          .output_count = outputs_.size(),
          .outputs = outputs_.data()};
}

}  // namespace tercel::c_api

using namespace tercel::c_api;

tercel_status tercel_graph_describe(const tercel_graph* graph, tercel_graph_info* info) {
  return guarded([&] { given(info, "info") = given(graph, "graph").described->info(); });
}

void tercel_graph_free(tercel_graph* graph) { delete graph; }
