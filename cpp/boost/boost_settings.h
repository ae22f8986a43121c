#pragma once

#include <cstdint>
#include <vector>

#include "tree/tree_settings.h"

namespace boscage {

struct BoostSettings {
  TreeSettings tree;
  std::int32_t n_estimators = 100;  // the round to stop at, earlier rounds of a warm start included
  double learning_rate = 0.1;
  double subsample = 1;
  bool gradient_sampling = false;
  std::int32_t trees_per_round = 1;
  bool vector_leaves = false;
  bool starts_from_zero = false;
  std::vector<std::int32_t> linear_columns;  // rising; those that get a trend before the first tree
  std::int32_t n_iter_no_change = 0;         // 0 never stops early
  double tol = 0;
  std::uint64_t seed = 0;

  template <class Visitor>
  void for_each(const Visitor& visit) {
    tree.for_each(visit);
    BOSCAGE_FIELD(n_estimators), BOSCAGE_FIELD(learning_rate), BOSCAGE_FIELD(subsample);
    BOSCAGE_FIELD(vector_leaves), BOSCAGE_FIELD(starts_from_zero), BOSCAGE_FIELD(n_iter_no_change);
    BOSCAGE_FIELD(gradient_sampling), BOSCAGE_FIELD(trees_per_round), BOSCAGE_FIELD(tol), BOSCAGE_FIELD(seed);
    BOSCAGE_FIELD(linear_columns);
  }
};

}  // namespace boscage
