// Seeded random programs, which compute and let go of tensors at random, beside forward-mode
// derivatives that are worked out on plain numbers.

#include <cmath>
#include <random>

#include "support/tensors.h"

namespace tercel {
namespace {

constexpr int program_length = 60;

struct Known {
  Tensor tensor;
  double value = 0;
  std::array<std::optional<double>, program_length> slopes{};  // by each earlier tensor
};

void add_path(Known& result, const Known& operand, double slope) {
  for (int source = 0; source < program_length; ++source) {
    if (!operand.slopes[source]) continue;
    result.slopes[source] = result.slopes[source].value_or(0) + slope * *operand.slopes[source];
  }
}

Known random_step(std::mt19937& random, const Known& a, const Known& b) {
  const auto from = [&](Tensor tensor, double value, double by_a, std::optional<double> by_b = {}) {
    Known result{std::move(tensor), value};
    add_path(result, a, by_a);
    if (by_b) add_path(result, b, *by_b);
    return result;
  };
  const double number = static_cast<double>(random() % 8) / 8;
  switch (random() % 7) {
    case 0: return {full(DType::f64, {1}, number, "cpu"), number};
    case 1: return {detach(a.tensor), a.value};
    case 2: return from(reshape(matrix_transpose(reshape(a.tensor, {1, 1})), {1}), a.value, 1);
    case 3: return from(sin(a.tensor), std::sin(a.value), std::cos(a.value));
    case 4: return from(a.tensor * b.tensor, a.value * b.value, b.value, a.value);
    case 5: return from(a.tensor * number - b.tensor, a.value * number - b.value, number, -1);
    default: return from(cast(a.tensor, DType::f64), a.value, 1);
  }
}

TEST(History, AGradientIsRightOrRefused) {
  int answers = 0;
  int refusals = 0;
  for (int seed = 0; seed < 128; ++seed) {
    std::mt19937 random(seed);
    Modes chosen = all_modes()[seed % 32];
    const bool always_records = chosen.record;
    std::vector<Known> all{{ones(DType::f64, {1}), 1, {1}}};
    std::vector<int> held{0};
    const auto pick = [&] { return held[random() % held.size()]; };
    for (int index = 1; index < program_length; ++index) {
      chosen.record = always_records || random() % 3 == 0;
      const ModeScope scope(chosen);
      const int first = pick();
      all.push_back(random_step(random, all[first], all[pick()]));
      all.back().slopes[index] = 1;
      held.push_back(index);
      if (const Known& some = all[pick()]; random() % 5 == 0) {
        ASSERT_NEAR(read(some.tensor)[0], some.value, 1e-9) << seed;
      }
      const int source = pick();
      try {
        const Tensor slope = grad(all.back().tensor, all[source].tensor);
        const std::optional<double> expected = all.back().slopes[source];
        ASSERT_EQ(static_cast<bool>(slope), expected.has_value()) << seed;
        EXPECT_NEAR(slope ? read(slope)[0] : 0, expected.value_or(0), 1e-9) << seed;
        answers += slope ? 1 : 0;
      } catch (const Error& error) {
        ASSERT_FALSE(always_records) << seed << error.what();
        ++refusals;
      }
      if (const auto gone = held.begin() + random() % held.size(); held.size() > 2 + seed % 9U) {
        all[*gone].tensor = {};
        held.erase(gone);
      }
    }
  }
  EXPECT_GT(answers, 1000);
  EXPECT_GT(refusals, 100);
}

}  // namespace
}  // namespace tercel
