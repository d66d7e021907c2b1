#include "backends/cpu/kernels/epilogue.h"

#include "passes/match.h"

namespace tercel::cpu {

View per_feature(PlanBuilder& builder, const Tensor& x, const Tensor& layer) {
  if (!x) return {};
  const View& view = builder.view(x);
  const int axis = feature_axis(layer);
  return builder.row_major(view.with(view.layout.broadcast(layer.shape()).axes(axis, axis + 1)));
}

PlacedEpilogue::PlacedEpilogue(PlanBuilder& builder, Step& step, const Group& group,
                               const Axes& order) {
  const Epilogue& epilogue = group.epilogue;
  scale_ = step.read(per_feature(builder, epilogue.scale, group.anchor()));
  bias_ = step.read(per_feature(builder, epilogue.bias, group.anchor()));
  if (epilogue.residual) {
    residual_ = step.read(builder.dense(builder.view(epilogue.residual), order));
    settings_.residual_last = epilogue.residual_last;
  }
  if (epilogue.activation) {
    const kind::Unary& unary = *as<kind::Unary>(epilogue.activation);
    settings_.unary = {static_cast<float>(unary.alpha), static_cast<float>(unary.beta),
                       static_cast<float>(epilogue.last_scale.value_or(1)),
                       static_cast<float>(epilogue.last_bias.value_or(-0.0))};
    settings_.clips =
        unary.function == UnaryFunction::clip && !epilogue.last_scale && !epilogue.last_bias;
    if (!settings_.clips) settings_.activation = builder.routines().activation(unary.function);
  }
}

// A product without any depth has just its epilogue to do.
void finish_in_place(const Routines& routines, const Finish& finish, const RowSet& panel) {
  if (finish.scale != nullptr || finish.bias != nullptr || finish.residual != nullptr ||
      finish.clips) {
    routines.multiply_strided({.a = panel.base,
                               .a_rows = panel.offsets,
                               .c = panel,
                               .accumulates = true,
                               .finish = finish});
  }
  activate(finish, panel);
}

}  // namespace tercel::cpu
