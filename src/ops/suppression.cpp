#include "ops/suppression.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/fail.h"
#include "core/ranking.h"
#include "core/thread_pool.h"

namespace tercel::ops {
namespace {

struct Box {
  float left;
  float top;
  float right;
  float bottom;

  float area() const { return (right - left) * (bottom - top); }
  /// Any other box overlaps nothing.
  bool is_proper() const { return area() > 0 && std::isfinite(area()); }
};

Box box_at(const float* numbers, const Suppression& options) {
  const auto [a, b, c, d] = std::array{numbers[0], numbers[1], numbers[2], numbers[3]};
  if (options.centered) {
    return c > 0 && d > 0 ? Box{a - c / 2, b - d / 2, a + c / 2, b + d / 2} : Box{};
  }
  if (!options.sorts_corners && !(a < c && b < d)) return {};
  return {a < c ? a : c, b < d ? b : d, a < c ? c : a, b < d ? d : b};
}

/// Boxes side by side, so that the compiler compares them with another in vectors.
class BoxList {
 public:
  void add(const Box& box) {
    const size_t lane = size_++ % lanes;
    if (lane == 0) blocks_.emplace_back();
    Block& block = blocks_.back();
    block.left[lane] = box.left;
    block.top[lane] = box.top;
    block.right[lane] = box.right;
    block.bottom[lane] = box.bottom;
    block.area[lane] = box.area();
  }

  bool overlaps(const Box& box, float most) const {
    const float area = box.area();
    return std::ranges::any_of(blocks_, [&](const Block& block) {
      int found = 0;
      for (size_t i = 0; i < lanes; ++i) {
        const float width = lesser(block.right[i], box.right) - greater(block.left[i], box.left);
        const float height = lesser(block.bottom[i], box.bottom) - greater(block.top[i], box.top);
        const float shared = width * height;
        const int exceeds = shared / (area + block.area[i] - shared) > most ? 1 : 0;
        found |= exceeds & (lesser(width, height) > 0 ? 1 : 0);
      }
      return found != 0;
    });
  }

 private:
  static constexpr size_t lanes = 8;

  struct Block {
    std::array<float, lanes> left, top, right, bottom, area;
  };

  // By value, which the vectoriser takes more readily than `std::min`.
  static float lesser(float a, float b) { return a < b ? a : b; }
  static float greater(float a, float b) { return a > b ? a : b; }

  std::vector<Block> blocks_;
  size_t size_ = 0;
};

/// The boxes that stay, filed under each upright strip of the picture that they touch. Boxes that
/// overlap share a strip, so a box is compared with its neighbours alone.
class KeptBoxes {
 public:
  explicit KeptBoxes(std::span<const Box> candidates) {
    double end = -origin_;
    double widths = 0;
    for (const Box& box : candidates) {
      if (!box.is_proper()) continue;
      origin_ = std::min<double>(origin_, box.left);
      end = std::max<double>(end, box.right);
      widths += box.right - box.left;
    }
    // A strip is twice as wide as the mean box, so the mean box touches one and a half.
    const auto count = static_cast<double>(candidates.size());
    const double strips = std::min((end - origin_) * count / (2 * widths), count / 32);
    strips_.resize(strips > 1 ? static_cast<size_t>(strips) : 1);
    density_ = static_cast<double>(strips_.size()) / (end - origin_);
  }

  /// Keeps `box` unless it overlaps another by more than `most`.
  bool admit(const Box& box, float most) {
    if (!box.is_proper()) return true;
    const std::span touched(&strip_at(box.left), &strip_at(box.right) + 1);
    if (std::ranges::any_of(touched, [&](const BoxList& s) { return s.overlaps(box, most); })) {
      return false;
    }
    for (BoxList& strip : touched) strip.add(box);
    return true;
  }

 private:
  BoxList& strip_at(float x) {
    return strips_[std::min(static_cast<size_t>((x - origin_) * density_), strips_.size() - 1)];
  }

  double origin_ = std::numeric_limits<double>::infinity();
  double density_;
  std::vector<BoxList> strips_;
};

std::vector<int64_t> survivors(const float* corners, std::span<const float> scores,
                               const Suppression& options) {
  std::vector<Rank<float>> ranks;
  const bool takes_all = !options.least_score;
  const float least = options.least_score.value_or(0);
  constexpr int64_t stretch = 512;  // whose scores are tested without a branch
  for (int64_t first = 0; first < std::ssize(scores); first += stretch) {
    const int64_t end = std::min(first + stretch, std::ssize(scores));
    std::array<int64_t, stretch> passed;
    size_t count = 0;
    for (int64_t i = first; i < end; ++i) {
      passed[count] = i;
      count += static_cast<size_t>(scores[i] > least) | static_cast<size_t>(takes_all);
    }
    for (const int64_t i : std::span(passed).first(count))
      ranks.push_back(rank_of(scores[i], i, true));
  }
  if (options.most_candidates && *options.most_candidates < std::ssize(ranks)) {
    std::ranges::nth_element(ranks, ranks.begin() + *options.most_candidates);
    ranks.resize(*options.most_candidates);
  }
  std::vector<Box> boxes;
  boxes.reserve(ranks.size());
  const auto box_of = [&](Rank<float> rank) {
    return box_at(corners + 4 * position_in(rank), options);
  };
  std::ranges::transform(ranks, std::back_inserter(boxes), box_of);

  KeptBoxes kept(boxes);
  std::vector<int64_t> positions;
  // The ranks are sorted a stretch at a time, since a low limit leaves most of them unread.
  size_t sorted = 0;
  for (size_t i = 0; i < ranks.size() && std::ssize(positions) < options.most_per_class; ++i) {
    if (i == sorted) {
      sorted = std::min(ranks.size(),
                        4 * sorted + std::min<size_t>(options.most_per_class, ranks.size()));
      sort_least(std::span(ranks).subspan(i), sorted - i);
    }
    if (kept.admit(box_of(ranks[i]), options.most_overlap)) {
      positions.push_back(position_in(ranks[i]));
    }
  }
  return positions;
}

float overlap_of(const Box& a, const Box& b) {
  if (!a.is_proper() || !b.is_proper()) return 0;
  const float shared = std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F) *
                       std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F);
  return shared / (a.area() + b.area() - shared);
}

/// Leaves the decayed scores in `scores`.
std::vector<int64_t> soft_survivors(const float* corners, std::span<float> scores,
                                    const Suppression& options, float sigma) {
  const auto box = [&](int64_t i) { return box_at(corners + 4 * i, options); };
  const auto is_out = [&](int64_t i) {
    return !(scores[i] > options.least_score.value_or(-HUGE_VALF));
  };
  std::vector<int64_t> candidates(scores.size());
  std::iota(candidates.begin(), candidates.end(), 0);
  std::vector<int64_t> positions;
  while (std::ssize(positions) < options.most_per_class) {
    std::erase_if(candidates, is_out);
    if (candidates.empty()) break;
    const auto best =
        std::ranges::max_element(candidates, {}, [&](int64_t i) { return scores[i]; });
    const Box kept = box(positions.emplace_back(*best));
    candidates.erase(best);
    for (const int64_t i : candidates) {
      const float overlap = overlap_of(kept, box(i));
      if (overlap > options.most_overlap) {
        scores[i] = -HUGE_VALF;
      } else if (overlap > 0) {
        scores[i] *= std::exp(-0.5F / sigma * overlap * overlap);
      }
    }
  }
  return positions;
}

}  // namespace

Survivors suppress_softly(const Array& boxes, const Array& scores, const Suppression& options,
                          float sigma) {
  require(boxes.shape() == Shape{scores.size(), 4} && scores.size() <= most_ranked,
          "boxes of shape {} do not fit scores of shape {}", boxes.shape(), scores.shape());
  require(options.most_per_class >= 0 && sigma >= 0, "a count and a sigma cannot be negative");
  const float* corners = boxes.values<const float>().data();
  const Array decayed = scores.clone();
  const std::span<float> all = decayed.values<float>();
  const std::vector<int64_t> positions = sigma > 0 || options.most_overlap < 0
                                             ? soft_survivors(corners, all, options, sigma)
                                             : survivors(corners, all, options);
  std::vector<float> kept(positions.size());
  std::ranges::transform(positions, kept.begin(), [&](int64_t i) { return all[i]; });
  return {Array::of({std::ssize(kept)}, positions), Array::of({std::ssize(kept)}, kept)};
}

Array suppress_overlaps(const Array& boxes, const Array& scores, const Suppression& options,
                        int threads) {
  require(scores.rank() == 3 && boxes.shape() == Shape{scores.shape()[0], scores.shape()[2], 4},
          "boxes of shape {} and scores of shape {} are not [batch, count, 4] and [batch, classes, "
          "count]",
          boxes.shape(), scores.shape());
  require(options.most_overlap >= 0 && options.most_overlap <= 1,
          "an intersection over union lies in [0, 1], so it cannot be limited to {}",
          options.most_overlap);
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  require(count <= most_ranked, "{} boxes are too many", count);
  const float* corners = boxes.values<const float>().data();
  const std::span<const float> all_scores = scores.values<const float>();

  std::vector<std::vector<int64_t>> lists(count > 0 ? scores.size() / count : 0);
  parallel_for(scores.size() > 4096 ? threads : 1, std::ssize(lists), [&](int64_t list, int) {
    lists[list] = survivors(corners + list / classes * count * 4,
                            all_scores.subspan(list * count, count), options);
  });
  std::vector<int64_t> rows;
  for (int64_t list = 0; list < std::ssize(lists); ++list) {
    for (const int64_t box : lists[list])
      rows.insert(rows.end(), {list / classes, list % classes, box});
  }
  return Array::of({std::ssize(rows) / 3, 3}, rows);
}

}  // namespace tercel::ops
