#pragma once

#include <cstdint>
#include <vector>

#include "tree/tree_settings.h"

namespace boscage {

struct BoostSettings {
  // The rounds take these in turn.
  std::vector<TreeSettings> styles = std::vector<TreeSettings>(1);
  std::int32_t n_estimators = 100;  // the round to stop at, earlier rounds of a warm start included
  // Without early stopping, how many of the new rounds each output keeps. Empty for all.
  std::vector<std::int32_t> output_rounds{};
  double learning_rate = 0.1;
  std::vector<double> learning_rates{};  // by round; past their end, `learning_rate` holds
  double subsample = 1;
  bool gradient_sampling = false;
  std::int32_t trees_per_round = 1;
  bool vector_leaves = false;
  bool starts_from_zero = false;
  bool linear_start = false;
  bool pair_features = false;
  bool category_pairs = false;
  std::int32_t derived_features = 32;         // how many a stage has
  std::int32_t most_derived_features = 1000;  // about how many a model has
  std::int32_t stage_rounds = 16;
  // A column with 1 / focus_columns of the recent gain is always searched, and others less often. 0 searches
  // all.
  std::int32_t focus_columns = 0;
  std::int32_t n_iter_no_change = 0;  // 0 never stops early
  double tol = 0;
  std::uint64_t seed = 0;

  template <class Visitor>
  void for_each(const Visitor& visit) {
    styles[0].for_each(visit);
    BOSCAGE_FIELD(n_estimators), BOSCAGE_FIELD(learning_rate), BOSCAGE_FIELD(subsample);
    BOSCAGE_FIELD(vector_leaves), BOSCAGE_FIELD(starts_from_zero), BOSCAGE_FIELD(n_iter_no_change);
    BOSCAGE_FIELD(gradient_sampling), BOSCAGE_FIELD(trees_per_round), BOSCAGE_FIELD(tol), BOSCAGE_FIELD(seed);
    BOSCAGE_FIELD(linear_start), BOSCAGE_FIELD(pair_features), BOSCAGE_FIELD(category_pairs);
    BOSCAGE_FIELD(derived_features), BOSCAGE_FIELD(most_derived_features), BOSCAGE_FIELD(focus_columns),
        BOSCAGE_FIELD(learning_rates), BOSCAGE_FIELD(output_rounds);
  }
};

}  // namespace boscage
