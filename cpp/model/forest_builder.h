// Makes one forest out of trees that may come from several, each with its own list of features.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "model/forest.h"

namespace boscage {

class ForestBuilder {
 public:
  // Adds trees with their leaf values times `weight`. Only the features that they use are kept.
  void add(const std::vector<Feature>& features, std::vector<Tree> trees, double weight = 1);

  const std::vector<Feature>& features() const { return features_; }
  const std::vector<Tree>& trees() const { return trees_; }

  Forest finish(std::size_t columns, std::vector<double> base_scores, Link link) &&;

 private:
  std::int32_t index_of(const Feature& feature);

  std::vector<Feature> features_;
  std::multimap<std::tuple<FeatureKind, std::vector<std::int32_t>>, std::int32_t> indices_;
  std::vector<Tree> trees_;
};

// The forest whose raw scores are the weighted sum of the members'. Round r holds round r of each.
Forest weighted_sum(std::span<const Forest* const> members, std::span<const double> weights);

}  // namespace boscage
