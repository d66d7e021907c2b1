#include "backends/cpu/kernels/epilogue.h"

#include "passes/match.h"

namespace tercel::cpu {

PlacedEpilogue::PlacedEpilogue(PlanBuilder& builder, Step& step, const Group& group,
                               const Axes& order) {
  const Epilogue& epilogue = group.epilogue;
  const auto per_feature = [&](const Tensor& x) -> Place {
    if (!x) return {};
    const View& view = builder.view(x);
    const int axis = feature_axis(group.anchor());
    return step.read(builder.row_major(
        view.with(view.layout.broadcast(group.result().shape()).axes(axis, axis + 1))));
  };
  scale_ = per_feature(epilogue.scale);
  bias_ = per_feature(epilogue.bias);
  if (epilogue.residual) {
    residual_ = step.read(builder.dense(builder.view(epilogue.residual), order));
    settings_.residual_last = epilogue.residual_last;
  }
  if (epilogue.activation) {
    const kind::Unary& unary = *as<kind::Unary>(epilogue.activation);
    settings_.clips = unary.function == UnaryFunction::clip;
    settings_.alpha = static_cast<float>(unary.alpha);
    settings_.beta = static_cast<float>(unary.beta);
    settings_.activation = builder.routines().activation(unary.function);
  }
}

}  // namespace tercel::cpu
