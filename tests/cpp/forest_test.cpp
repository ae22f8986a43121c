#include <cstring>
#include <map>
#include <string>

#include "check.h"
#include "explain/explainer.h"
#include "explain/interventional.h"
#include "model/compact_forest.h"
#include "model/features/feature_type.h"
#include "model/forest_arrays.h"
#include "model/forest_builder.h"
#include "model/levels.h"
#include "predict/packed_trees.h"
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
void damage(auto& arrays, Draws& draws) {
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

Forest restore(const ForestArrays& arrays) { return unflatten(arrays); }

Forest restore(CompactForest<Owned> arrays) {
  std::map<std::string, const void*> owned;
  arrays.for_each([&](const char* name, const auto& items) { owned[name] = &items; });
  CompactForest<Viewed> views;
  views.for_each(
      [&]<class T>(const char* name, Viewed<T>& view) { view = *static_cast<const Owned<T>*>(owned[name]); });
  return expand(views);
}

std::string bytes_of(const Forest& forest) {
  std::string bytes;
  flatten(forest).for_each([&](const char* name, const auto& items) {
    bytes.append(name).append(reinterpret_cast<const char*>(items.data()), std::span(items).size_bytes());
  });
  return bytes;
}

// Does all that is done with a loaded forest, so that a build with sanitizers sees any stray read.
void use_in_every_way(const std::shared_ptr<const Forest>& forest, const Table& table) {
  const std::vector<double> expected = scores_of(*forest, table);
  std::vector<double> scores(expected.size());
  const auto has_expected_bits = [&] {
    return std::memcmp(scores.data(), expected.data(), std::span(scores).size_bytes()) == 0;
  };
  Predictor(forest).predict(table, 1, false, scores.data());
  CHECK(has_expected_bits());

  for (std::size_t at = 0; at < scores.size(); ++at)
    scores[at] = forest->base_scores()[at % forest->outputs()];
  std::span<const Tree> trees = forest->trees();
  const PackedTrees pack(*forest, trees, find_leaf_units(*forest));
  pack.add(table, 0, table.rows, std::vector<RowMask>(pack.scratch_masks()).data(), scores.data());
  CHECK(has_expected_bits());

  Table few = table;
  few.rows = 2;
  std::vector<double> credits(few.rows * few.columns * forest->outputs());
  Explainer(forest).add_shap_values(few, 1, credits.data());
  add_interventional_values(*forest, few, few, 1, credits.data(), [] {});
  known_codes(*forest);
  for (const Feature& feature : forest->features()) {
    feature.read(table, 0, table.rows, scores.data());
    feature.type().name_pattern(feature);
    feature.type().tokens(feature);
  }
}

}  // namespace

TEST(the_random_forests_have_every_kind_of_feature) {
  Draws draws(6);
  const std::vector<Feature> features = random_features(kRecipe, draws);
#define BOSCAGE_KIND(name) CHECK(std::ranges::count(features, FeatureKind::name, &Feature::kind) > 0);
  BOSCAGE_FEATURE_KINDS(BOSCAGE_KIND)
#undef BOSCAGE_KIND
}

TEST(arrays_keep_the_whole_forest) {
  Draws draws(1);
  const auto forest = random_forest(kRecipe, draws);
  const RandomTable table(kRecipe, 50, Storage::rows_f64, 0.1, draws);
  CHECK(scores_of(unflatten(flatten(*forest)), table) == scores_of(*forest, table));
}

TEST(the_compact_form_keeps_every_bit) {
  Draws draws(4);
  for (int trial = 0; trial < 200; ++trial) {
    ForestArrays arrays = flatten(*random_forest(kRecipe, draws));
    for (std::size_t at = 0; at < arrays.node_gain.size(); ++at) {
      if (arrays.node_feature[at] >= 0) arrays.node_gain[at] = draws.uniform();
      if (draws.chance(0.2)) arrays.node_cover[at] = draws.uniform();
    }
    const Forest forest = unflatten(arrays);
    CHECK(bytes_of(restore(compact(forest))) == bytes_of(forest));
  }
}

TEST(the_compact_form_holds_a_symmetric_tree_as_its_levels) {
  Draws draws(5);
  const auto arrays =
      compact(*random_forest({.trees = 10, .growth = Growth::symmetric, .splits = 63}, draws));
  CHECK(arrays.split_features.size() <= 60 && arrays.thresholds.size() <= 60);
  CHECK(std::ranges::max(arrays.split_covers) == 0);
}

TEST(arrays_keep_every_field_of_a_feature) {
  const std::vector<Feature> features{
      {FeatureKind::lookup, {2}, 0.5, {7, 8, 9}, {1}, std::string("a\0\xff", 3)},
      {FeatureKind::ratio, {1, 0}, 0, {}, {2, 3}, "b"},
      {FeatureKind::lookup, {2}, 0.5, {7, -1, 9}, {2}, "abc"}};
  const Forest forest(3, features, {}, {0}, Link::identity);
  CHECK(restore(flatten(forest)).features() == features && restore(compact(forest)).features() == features);
}

TEST(a_kind_refuses_the_wrong_number_of_columns) {
  for (const Feature& feature : {Feature{FeatureKind::numeric, {}}, Feature{FeatureKind::category, {0, 1}},
                                 Feature{FeatureKind::pair_lookup, {0}}, Feature{FeatureKind::sum, {0}}}) {
    CHECK(check::throws<std::invalid_argument>([&] { feature.validate(2); }));
  }
}

TEST(levels_that_no_threshold_parts_from_the_unseen_can_go) {
  const Feature lookup{FeatureKind::lookup, {0}, 1, {}, {0, 1, 5, 2, 9}};
  const Feature pairs{FeatureKind::pair_lookup, {0, 1}, 0, {pair_key(3, 4)}, {7}};
  const Tree tree{.nodes = {{.feature = 0, .child = 1, .threshold = 2}, {.child = 0}, {.child = 1}},
                  .values = {0, 1},
                  .sets = {}};
  const Forest forest(3, {lookup, pairs, {FeatureKind::category, {2}}}, {tree}, {0}, Link::identity);
  const auto known = known_codes(forest);
  CHECK(known.at(0) == Codes({2, 3, 4}) && known.at(1) == Codes{4} && !known.at(2));

  const Forest smaller = renumber_levels(forest, {{0, {-1, -1, 0, 1, 2}}, {1, {-1, -1, -1, -1, 0}}});
  CHECK(smaller.features()[0].values == std::vector<double>({5, 2, 9}));
  CHECK(smaller.features()[1].keys == std::vector{pair_key(1, 0)});
  const Forest restored = renumber_levels(smaller, {{0, {2, 3, 4}}});
  CHECK(is_remainder_of(restored.features()[0], lookup) && !is_remainder_of(smaller.features()[0], lookup));

  for (const auto& refused : {std::pair{0, Codes{4, 3, 2, 1, 0}}, {1, {0}}, {2, {0}}})
    CHECK(check::throws<std::invalid_argument>([&] { renumber_levels(forest, {refused}); }));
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

TEST(any_kind_is_safe_with_the_fields_of_any_other) {
  Draws draws(7);
  const std::vector<Feature> features = random_features(kRecipe, draws);
  const RandomTable table(kRecipe, 70, Storage::rows_f64, 0.1, draws);
  std::size_t accepted = 0;
  for (const Feature& donor : features) {
    for (const Feature& other : features) {
      std::vector<Feature> alone{other};
      alone[0].kind = donor.kind;
      if (check::throws<std::invalid_argument>([&] { alone[0].validate(table.columns); })) continue;
      const std::vector<Tree> trees{random_tree(kRecipe, alone, 1, draws)};
      use_in_every_way(
          std::make_shared<Forest>(table.columns, alone, trees, std::vector{0.0}, Link::identity), table);
      ++accepted;
    }
  }
  CHECK(accepted > 4 * features.size());
}

TEST(damaged_arrays_are_refused_or_predict_by_the_definition) {
  Draws draws(3);
  const auto original = random_forest(kRecipe, draws);
  const RandomTable table(kRecipe, 70, Storage::rows_f32, 0.1, draws);
  const auto check_damage = [&](const auto& whole) {
    int refused = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      auto arrays = whole;
      for (int times = 1 + draws.below(2); times > 0; --times) damage(arrays, draws);
      std::shared_ptr<const Forest> forest;
      refused +=
          check::throws<std::invalid_argument>([&] { forest = std::make_shared<Forest>(restore(arrays)); });
      if (forest && forest->columns() == table.columns) use_in_every_way(forest, table);
    }
    CHECK(refused > 1000 && refused < 3900);
  };
  check_damage(flatten(*original));
  check_damage(compact(*original));
}
