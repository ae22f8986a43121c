// Chooses a model's features anew for each stage of boosting. Derived ones that served the last trees stay,
// new ones are drawn from the columns that did, and columns that did not are searched less often. The choice
// follows from the seed and the trees alone, so a warm start arrives at the same.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "boost/boost_settings.h"
#include "boost/training_set.h"
#include "model/forest.h"

namespace boscage {

// A derived feature without what was fitted to the rows: all that it takes to make it again.
Feature shell_of(const Feature& feature);

class FeatureSearch {
 public:
  FeatureSearch(const TrainingSet& set, const BoostSettings& settings);

  bool has_candidates() const { return numeric_.size() > 1 || pairs_levels_; }
  bool has_stages() const { return has_candidates() || settings_.focus_columns > 0; }

  // Starts from the columns and the best derived features of another model of the same table.
  void adopt(const Forest& adviser);
  // Takes note of the trees of a finished stage.
  void credit(std::span<const Tree> trees, const std::vector<Feature>& features);

  std::vector<TrainingFeature> features_for(Team& team, std::int32_t stage);
  // The value for TreeSettings::chances.
  std::vector<float> chances() const;

 private:
  std::vector<const Feature*> ranked() const;
  std::vector<Feature> choose(RandomKey key) const;
  std::int32_t draw_column(std::span<const std::int32_t> among, RandomKey key) const;
  Feature draw_arithmetic(RandomKey key) const;
  Feature draw_longer_sum(const Feature& sum, RandomKey key) const;
  Feature draw_level_pair(RandomKey key) const;

  const TrainingSet& set_;
  const BoostSettings& settings_;
  bool pairs_levels_;
  std::vector<std::int32_t> numeric_;     // the columns that arithmetic may use
  std::vector<std::int32_t> partners_;    // those that a column's levels may be paired with
  std::vector<std::int32_t> feature_of_;  // by numeric column
  // Shares of the gain, in which each stage counts for more than the one before.
  std::vector<double> column_credit_;  // by column
  std::map<Feature, double, ByDefinition> credit_;
  // Statistics take long to make, so they are kept while there is room.
  std::map<Feature, std::vector<TrainingFeature>, ByDefinition> statistics_;
};

}  // namespace boscage
