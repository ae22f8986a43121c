#include <cstring>

#include "check.h"
#include "model/forest_arrays.h"
#include "model/forest_builder.h"
#include "predict/predictor.h"
#include "predict/reference.h"
#include "random_forest.h"

using namespace boscage;
using namespace boscage::testing;

namespace {

constexpr ForestRecipe kRecipe{.category_columns = 2,
                               .levels = 5,
                               .derived = true,
                               .trees = 6,
                               .splits = 6,
                               .outputs = 2,
                               .vector_leaves = true};

std::vector<double> scores_of(const Forest& forest, const Table& table) {
  std::vector<double> scores(table.rows * forest.outputs());
  reference_scores(forest, table, scores.data());
  return scores;
}

// Flips a bit, copies one item over another, or changes the length of one array.
void damage(ForestArrays& arrays, Draws& draws) {
  int count = 0;
  arrays.for_each([&](const char*, auto&) { ++count; });
  int chosen = draws.below(count);
  arrays.for_each([&](const char*, auto& items) {
    if (chosen-- != 0 || items.empty()) return;
    auto& item = items[draws.below(items.size())];
    if (draws.chance(0.1)) {
      items.resize(draws.below(items.size() + 2));
    } else if (draws.chance(0.4)) {
      item = items[draws.below(items.size())];
    } else {
      reinterpret_cast<unsigned char*>(&item)[draws.below(sizeof(item))] ^= 1 << draws.below(8);
    }
  });
}

}  // namespace

TEST(arrays_keep_the_whole_forest) {
  Draws draws(1);
  const auto forest = random_forest(kRecipe, draws);
  const RandomTable table(kRecipe, 50, Storage::rows_f64, 0.1, draws);
  CHECK(scores_of(unflatten(flatten(*forest)), table) == scores_of(*forest, table));
}

TEST(a_weighted_sum_scores_the_weighted_sum) {
  Draws draws(2);
  const auto one = random_forest(kRecipe, draws);
  const auto other = random_forest(kRecipe, draws);
  const RandomTable table(kRecipe, 50, Storage::rows_f64, 0.1, draws);
  const auto both =
      scores_of(weighted_sum(std::vector{one.get(), other.get()}, std::vector{0.25, 0.75}), table);
  const auto first = scores_of(*one, table);
  const auto second = scores_of(*other, table);
  for (std::size_t at = 0; at < both.size(); ++at)
    CHECK_NEAR(both[at], 0.25 * first[at] + 0.75 * second[at], 1e-9);
}

TEST(damaged_arrays_are_refused_or_predict_by_the_definition) {
  Draws draws(3);
  const ForestArrays whole = flatten(*random_forest(kRecipe, draws));
  const RandomTable table(kRecipe, 70, Storage::rows_f32, 0.1, draws);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    ForestArrays arrays = whole;
    for (int times = 1 + draws.below(2); times > 0; --times) damage(arrays, draws);
    std::shared_ptr<const Forest> forest;
    refused +=
        check::throws<std::invalid_argument>([&] { forest = std::make_shared<Forest>(unflatten(arrays)); });
    if (!forest || forest->columns() != table.columns) continue;
    std::vector<double> scores(table.rows * forest->outputs());
    Predictor(forest).predict(table, 1, false, scores.data());
    CHECK(std::memcmp(scores.data(), scores_of(*forest, table).data(), scores.size() * sizeof(double)) == 0);
  }
  CHECK(refused > 1000 && refused < 3900);
}
