#include "formats/onnx/operators/text_ngrams.h"

#include <algorithm>
#include <unordered_map>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "ops/vocabulary.h"
#include "reference/reference.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

/// The n-grams of a pool as a trie, over the positions of tokens in the pool's vocabulary.
class Trie {
 public:
  Trie(const Call& call, std::span<const int64_t> pool)
      : token_count_(std::ssize(pool) + 1),
        shortest_(call.attribute<int64_t>("min_gram_length")),
        longest_(call.attribute<int64_t>("max_gram_length")),
        most_skipped_(call.attribute<int64_t>("max_skip_count")) {
    expect_valid(shortest_ >= 1 && longest_ >= shortest_ && most_skipped_ >= 0,
                 "its lengths of n-grams or its skip count are out of range");
    const auto& columns = call.attribute<Integers>("ngram_indexes");
    Integers starts = call.attribute<Integers>("ngram_counts");
    starts.push_back(std::ssize(pool));
    expect_valid(starts[0] >= 0 && std::ranges::is_sorted(starts),
                 "its ngram_counts are not positions in its pool");
    size_t count = 0;
    for (int64_t length = 1; length < std::ssize(starts); ++length) {
      for (int64_t first = starts[length - 1]; first < starts[length]; first += length) {
        expect_valid(first + length <= starts[length] && count < columns.size(),
                     "its pool does not divide into an n-gram for each of ngram_indexes");
        add(pool.subspan(first, length), columns[count++]);
      }
    }
  }

  void count(std::span<const int64_t> tokens, float* counts) const {
    const int64_t size = std::ssize(tokens);
    for (int64_t first = 0; first < size; ++first) {
      const int64_t start = next(0, tokens[first]);
      if (start == none) continue;
      if (shortest_ == 1 && columns_[start] != none) ++counts[columns_[start]];
      for (int64_t skipped = 0; longest_ > 1 && skipped <= std::min(most_skipped_, size - first);
           ++skipped) {
        int64_t state = start;
        for (int64_t length = 2, at = first + skipped + 1; length <= longest_ && at < size;
             ++length, at += skipped + 1) {
          state = next(state, tokens[at]);
          if (state == none) break;
          if (length >= shortest_ && columns_[state] != none) ++counts[columns_[state]];
        }
      }
    }
  }

 private:
  static constexpr int64_t none = -1;

  void add(std::span<const int64_t> ngram, int64_t column) {
    int64_t state = 0;
    for (const int64_t token : ngram) {
      const auto [edge, is_new] = edges_.try_emplace(state * token_count_ + token, columns_.size());
      if (is_new) columns_.push_back(none);
      state = edge->second;
    }
    expect_valid(columns_[state] == none, "its pool has an n-gram twice");
    columns_[state] = column;
  }

  int64_t next(int64_t state, int64_t token) const {
    const auto edge = edges_.find(state * token_count_ + token);
    return edge != edges_.end() ? edge->second : none;
  }

  int64_t token_count_;
  int64_t shortest_;
  int64_t longest_;
  int64_t most_skipped_;
  std::unordered_map<int64_t, int64_t> edges_;
  Integers columns_{none};  // of the n-gram that ends in each state
};

struct Counter {
  ops::Vocabulary vocabulary;
  int64_t width;
  ops::Kernel kernel;
  Tensor weights;
};

Counter make_counter(const Call& call) {
  const Array pool = one_list(call, {"pool_strings", "pool_int64s"});
  const ops::Vocabulary vocabulary(pool);
  const auto& columns = call.attribute<Integers>("ngram_indexes");
  expect_valid(!columns.empty() && std::ranges::min(columns) >= 0 &&
                   std::ranges::max(columns) < int64_t{1} << 48,
               "its ngram_indexes are out of range");
  const int64_t width = std::ranges::max(columns) + 1;
  const auto& weights = list_or_empty<Floats>(call, "weights");
  expect_valid(weights.empty() || std::ssize(weights) >= width, "it has too few weights");

  Trie trie(call, reference::evaluate(vocabulary.positions(constant(pool))).to_integers());
  auto compute = [trie = std::move(trie), width](std::span<const Array> in, const Array& out, int) {
    const std::span<float> counts = out.values<float>();
    const int64_t length = in[0].shape().back();
    std::ranges::fill(counts, 0);
    for (int64_t row = 0; row < out.size() / width; ++row) {
      trie.count(in[0].values<const int64_t>().subspan(row * length, length), &counts[row * width]);
    }
  };
  return {vocabulary, width, ops::unique_kernel("count_ngrams", std::move(compute)),
          weights.empty() ? Tensor() : slice(list_constant(weights), 0, 0, width)};
}

}  // namespace

Tensor count_ngrams(const Call& call) {
  enum class Mode : uint8_t { tf, idf, tf_idf };
  const auto mode =
      choice<Mode>(call, "mode", {{"TF", Mode::tf}, {"IDF", Mode::idf}, {"TFIDF", Mode::tf_idf}});
  const Counter& counter = call.once([&] { return make_counter(call); });
  const Tensor x = call.input(0).rank() == 0 ? reshape(call.input(0), {1}) : call.input(0);
  require(x.rank() <= 2, "{} is neither a list of tokens nor a batch of them", x.shape());
  Shape shape = x.shape();
  shape[x.rank() - 1] = counter.width;
  Tensor counts =
      apply_kernel(counter.kernel, {counter.vocabulary.positions(x)}, DType::f32, shape);
  if (mode == Mode::idf) counts = minimum(counts, 1);
  return mode != Mode::tf && counter.weights ? counts * counter.weights : counts;
}

}  // namespace tercel::onnx
