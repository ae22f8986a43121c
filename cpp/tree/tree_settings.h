#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "base/fields.h"

namespace boscage {

// How one tree may grow. Names and meanings are those of the Python parameters, except where noted.
struct TreeSettings {
  static constexpr std::int32_t kNoLimit = std::numeric_limits<std::int32_t>::max();

  std::int32_t max_depth = 6;
  std::int32_t max_leaf_nodes = kNoLimit;
  std::int64_t min_samples_split = 2;
  std::int64_t min_samples_leaf = 1;
  double min_leaf_weight = 0;  // a sum of weights, not a fraction
  double min_gain = 0;         // likewise
  double l1_regularization = 0;
  double l2_regularization = 0;
  double colsample_bytree = 1;
  // The last features of the list are derived ones, of which a tree gets this share on top of that.
  std::int32_t derived_features = 0;
  double derived_share = 1;
  // By feature, if there are any: the chance that a tree keeps one that it has drawn.
  std::vector<float> chances{};
  double max_features = 1;  // a fraction of the tree's features
  bool symmetric = false;
  bool random_thresholds = false;
  std::vector<std::int8_t> monotonic_cst{};  // by column, or empty
  std::vector<std::vector<std::int32_t>>
      interaction_cst{};  // sorted sets of columns that cover them all, or empty

  template <class Visitor>
  void for_each(const Visitor& visit) {
    BOSCAGE_FIELD(max_depth), BOSCAGE_FIELD(max_leaf_nodes), BOSCAGE_FIELD(min_samples_split);
    BOSCAGE_FIELD(min_samples_leaf), BOSCAGE_FIELD(min_leaf_weight), BOSCAGE_FIELD(min_gain);
    BOSCAGE_FIELD(l1_regularization), BOSCAGE_FIELD(l2_regularization), BOSCAGE_FIELD(colsample_bytree);
    BOSCAGE_FIELD(max_features), BOSCAGE_FIELD(symmetric), BOSCAGE_FIELD(random_thresholds);
    BOSCAGE_FIELD(monotonic_cst), BOSCAGE_FIELD(interaction_cst), BOSCAGE_FIELD(derived_share);
  }
};

}  // namespace boscage
