#include "passes/rewrite.h"

#include <algorithm>
#include <array>

#include "passes/rules/rules.h"

namespace tercel {
namespace {

struct Rule {
  std::string_view name;
  Tensor (*apply)(const Tensor&, const rules::Context&);
};

// These bring new nodes below the one at hand, so they have a sweep of their own before the rest.
constexpr auto image_rules = std::to_array<Rule>({
    {"merge_views", rules::merge_views},
    {"sink_transpose", rules::sink_transpose},
    {"pad_after_transpose", rules::pad_after_transpose},
    {"drop_unit_axis", rules::drop_unit_axis},
});

constexpr auto main_rules = std::to_array<Rule>({
    {"fold_small_constants", rules::fold_small_constants},
    {"drop_neutral_operand", rules::drop_neutral_operand},
    {"expand_small_power", rules::expand_small_power},
    {"bounds_to_clip", rules::bounds_to_clip},
    {"fuse_gated_activation", rules::fuse_gated_activation},
    {"fuse_normalization", rules::fuse_normalization},
    {"plain_variance", rules::plain_variance},
    {"normalize_before_gain", rules::normalize_before_gain},
    {"fuse_softmax", rules::fuse_softmax},
    {"fuse_attention", rules::fuse_attention},
    {"share_repeated_heads", rules::share_repeated_heads},
    {"reshape_before_matmul", rules::reshape_before_matmul},
    {"fold_scale_and_bias", rules::fold_scale_and_bias},
    {"bias_before_reshape", rules::bias_before_reshape},
    {"gate_weights_instead", rules::gate_weights_instead},
    {"fold_padding_into_conv", rules::fold_padding_into_conv},
    {"fuse_integer_layer", rules::fuse_integer_layer},
    {"quantize_layer", rules::quantize_layer},
    {"fuse_block_weights", rules::fuse_block_weights},
    {"scale_after_layer", rules::scale_after_layer},
    {"pool_before_dequantizing", rules::pool_before_dequantizing},
    {"drop_requantizing", rules::drop_requantizing},
    {"convert_before_bias", rules::convert_before_bias},
    {"mask_before_unpooling", rules::mask_before_unpooling},
    {"sum_before_unpooling", rules::sum_before_unpooling},
    {"correlate_features", rules::correlate_features},
});

class Rewriter {
 public:
  explicit Rewriter(const RewriteOptions& options)
      : context_{options}, budget_(options.most_rewrites) {}

  Graph rewrite(const Graph& graph) {
    const bool turns_images = std::ranges::any_of(graph.nodes(), [&](const Tensor& x) {
      rules::note_image(x, context_);
      return rules::turns_image(x, context_);
    });
    if (!turns_images) return sweep(graph, main_rules);
    return sweep(sweep(graph, image_rules, rules::note_image), main_rules);
  }

 private:
  /// From the inputs to the outputs. At each node, rules apply until none does.
  Graph sweep(const Graph& graph, std::span<const Rule> rules,
              void (*note)(const Tensor&, rules::Context&) = nullptr) {
    rules_.clear();
    std::ranges::copy_if(rules, std::back_inserter(rules_), [&](const Rule& rule) {
      return std::ranges::count(context_.options.disabled_rules, rule.name) == 0;
    });
    context_.shared.clear();
    return transform(graph, [&](Tensor x, int index) {
      while (Tensor better = rewrite_once(x)) x = std::move(better);
      if (graph.use_count(index) > 1) context_.shared.insert(identity_of(x));
      if (note != nullptr) note(x, context_);
      return x;
    });
  }

  Tensor rewrite_once(const Tensor& x) {
    if (budget_ <= 0) return {};
    for (const Rule& rule : rules_) {
      if (Tensor better = rule.apply(x, context_)) {
        --budget_;
        if (context_.options.on_rewrite) context_.options.on_rewrite(rule.name, x, better);
        return better;
      }
    }
    return {};
  }

  rules::Context context_;
  std::vector<Rule> rules_;
  int64_t budget_;
};

}  // namespace

std::vector<std::string_view> rule_names() {
  std::vector<std::string_view> names;
  std::ranges::transform(image_rules, std::back_inserter(names), &Rule::name);
  std::ranges::transform(main_rules, std::back_inserter(names), &Rule::name);
  return names;
}

Graph optimize(const Graph& graph, const RewriteOptions& options) {
  return Rewriter(options).rewrite(graph);
}

}  // namespace tercel
