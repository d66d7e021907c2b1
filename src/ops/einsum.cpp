#include "ops/einsum.h"

#include <algorithm>
#include <map>
#include <string>

#include "core/fail.h"
#include "graph/node.h"
#include "ops/axes.h"

namespace tercel::ops {
namespace {

/// One character for each axis. The axes of an ellipsis get the codes ..., 3, 2, 1.
using Labels = std::string;

constexpr std::string_view ellipsis = "...";

struct Term {
  Tensor x;
  Labels labels;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels those_in(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}

Labels those_not_in(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

Labels ellipsis_labels(int count) {
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

Labels parse_labels(std::string_view text, int ellipsis_rank) {
  Labels labels(text);
  const size_t dots = labels.find(ellipsis);
  if (dots != Labels::npos) labels.erase(dots, ellipsis.size());
  require(std::ranges::all_of(labels, is_letter), "\"{}\" is not a list of axis labels", text);
  if (dots != Labels::npos) labels.insert(dots, ellipsis_labels(ellipsis_rank));
  return labels;
}

std::vector<Term> parse_terms(std::string_view text, std::span<const Tensor> operands) {
  require(std::ranges::count(text, ',') + 1 == std::ssize(operands),
          "\"{}\" does not describe {} operands", text, operands.size());
  std::vector<Term> terms;
  for (const Tensor& x : operands) {
    const std::string_view term = text.substr(0, text.find(','));
    text.remove_prefix(std::min(term.size() + 1, text.size()));
    const auto letters = static_cast<int>(std::ranges::count_if(term, is_letter));
    terms.push_back({x, parse_labels(term, x.rank() - letters)});
    require(std::ssize(terms.back().labels) == x.rank(), "\"{}\" does not label the axes of {}",
            term, x.shape());
  }
  return terms;
}

/// What is known of a label, over all terms.
struct Use {
  int64_t extent = 1;
  int64_t count = 0;
  size_t last_term = 0;
};

using Uses = std::map<char, Use>;

Uses uses_in(const std::vector<Term>& terms) {
  Uses uses;
  for (size_t i = 0; i < terms.size(); ++i) {
    for (int axis = 0; axis < terms[i].x.rank(); ++axis) {
      Use& use = uses[terms[i].labels[axis]];
      const int64_t extent = terms[i].x.extent(axis);
      require(extent == 1 || use.extent == 1 || extent == use.extent,
              "axis {} of operand {} has length {}, but its label stands for {}", axis, i, extent,
              use.extent);
      use = {extent == 1 ? use.extent : extent, use.count + 1, i};
    }
  }
  return uses;
}

Shape shape_of(const Labels& labels, const Uses& uses) {
  Shape shape;
  for (const char label : labels) shape.push_back(uses.at(label).extent);
  return shape;
}

/// The labels after the arrow, or without one, the ellipsis and the labels that appear once.
Labels output_labels(std::optional<std::string_view> text, const Uses& uses) {
  const auto ellipsis_rank = static_cast<int>(
      std::ranges::count_if(uses, [](const auto& use) { return !is_letter(use.first); }));
  if (text) {
    Labels labels = parse_labels(*text, ellipsis_rank);
    for (const char label : labels) {
      require(uses.contains(label) && std::ranges::count(labels, label) == 1,
              "the result \"{}\" repeats a label, or has one that no operand has", *text);
    }
    return labels;
  }
  Labels labels = ellipsis_labels(ellipsis_rank);
  for (const auto& [label, use] : uses) {
    if (is_letter(label) && use.count == 1) labels += label;
  }
  return labels;
}

/// Drops the axes that broadcast, and takes the diagonal of axes that share a label.
Term simplified(Term term, const Uses& uses) {
  auto& [x, labels] = term;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = x.extent(axis);
    const size_t twin = labels.find(labels[axis], axis + 1);
    if (extent != uses.at(labels[axis]).extent) {
      x = squeeze(x, axis);
      labels.erase(axis, 1);
    } else if (twin != Labels::npos) {
      x = merge_axes(swap_axes(x, axis + 1, static_cast<int>(twin)), axis, axis + 2);
      x = slice(x, axis, 0, extent, extent + 1);
      labels[twin] = labels[axis + 1];
      labels.erase(axis + 1, 1);
    }
  }
  return term;
}

/// The term's tensor with the axes `kept`, in that order, and summed over the others.
Tensor arranged(const Term& term, const Labels& kept) {
  Axes order;
  Axes summed;
  for (const char label : kept + those_not_in(term.labels, kept)) {
    if (!has(kept, label)) summed.push_back(order.size());
    order.push_back(static_cast<int>(term.labels.find(label)));
  }
  return sum(permute_dims(term.x, order), summed);
}

/// The product of two terms, summed over the labels that are not `needed`.
Term contracted(const Term& a, const Term& b, const Labels& needed, const Uses& uses) {
  const Labels shared = those_in(a.labels, b.labels);
  const Labels batch = those_in(shared, needed);
  const Labels inner = those_not_in(shared, needed);
  const Labels rows = those_in(those_not_in(a.labels, shared), needed);
  const Labels columns = those_in(those_not_in(b.labels, shared), needed);
  // The product then needs no transpose, which would hide it from the rule for attention.
  if (!rows.empty() && !columns.empty() && needed.find(columns[0]) < needed.find(rows[0]) &&
      !is_constant(b.x))
    return contracted(b, a, needed, uses);
  const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    Shape shape = shape_of(batch, uses);
    shape.push_back(element_count(shape_of(down, uses)));
    shape.push_back(element_count(shape_of(across, uses)));
    return reshape(arranged(term, batch + down + across), shape);
  };
  const Tensor left = matrices(a, rows, inner);
  const Tensor right = matrices(b, inner, columns);
  const Labels labels = batch + rows + columns;
  return {reshape(inner.empty() ? left * right : matmul(left, right), shape_of(labels, uses)),
          labels};
}

}  // namespace

Tensor einsum(std::string_view equation, std::span<const Tensor> operands) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::string_view text = compact;
  const size_t arrow = text.find("->");
  const std::vector<Term> terms = parse_terms(text.substr(0, arrow), operands);
  const Uses uses = uses_in(terms);
  const Labels output = output_labels(
      arrow == std::string_view::npos ? std::nullopt : std::optional(text.substr(arrow + 2)), uses);

  Term result = simplified(terms[0], uses);
  for (size_t i = 1; i < terms.size(); ++i) {
    Labels needed = output;
    for (const auto& [label, use] : uses) {
      if (use.last_term > i) needed += label;
    }
    result = contracted(result, simplified(terms[i], uses), needed, uses);
  }
  return reshape(arranged(result, those_in(output, result.labels)), shape_of(output, uses));
}

}  // namespace tercel::ops
