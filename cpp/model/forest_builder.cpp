#include "model/forest_builder.h"

#include <algorithm>
#include <utility>

#include "base/require.h"

namespace boscage {

std::int32_t ForestBuilder::index_of(const Feature& feature) {
  const std::tuple key(feature.kind, feature.columns);
  for (auto [match, end] = indices_.equal_range(key); match != end; ++match) {
    if (features_[match->second] == feature) return match->second;
  }
  features_.push_back(feature);
  return indices_.emplace(key, features_.size() - 1)->second;
}

void ForestBuilder::add(const std::vector<Feature>& features, std::vector<Tree> trees, double weight) {
  std::vector<std::int32_t> renumbered(features.size(), -1);
  for (const Tree& tree : trees) {
    for (const Node& node : tree.nodes) {
      if (!node.is_leaf()) renumbered[node.feature] = 0;
    }
  }
  for (std::size_t feature = 0; feature < features.size(); ++feature) {
    if (renumbered[feature] == 0) renumbered[feature] = index_of(features[feature]);
  }
  for (Tree& tree : trees) {
    for (double& value : tree.values) value *= weight;
    for (Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      node.feature = renumbered[node.feature];
      node.gain *= weight;
    }
    trees_.push_back(std::move(tree));
  }
}

Forest ForestBuilder::finish(std::size_t columns, std::vector<double> base_scores, Link link) && {
  std::ranges::stable_sort(trees_, {}, &Tree::round);
  return {columns, std::move(features_), std::move(trees_), std::move(base_scores), link};
}

Forest weighted_sum(std::span<const Forest* const> members, std::span<const double> weights) {
  require(!members.empty() && members.size() == weights.size(), "each member needs a weight");
  const Forest& first = *members[0];
  ForestBuilder builder;
  std::vector<double> base_scores(first.outputs());
  for (std::size_t at = 0; at < members.size(); ++at) {
    const Forest& member = *members[at];
    require(member.outputs() == first.outputs(), "the members must have the same outputs");
    builder.add(member.features(), member.trees(), weights[at]);
    for (std::size_t k = 0; k < first.outputs(); ++k) base_scores[k] += weights[at] * member.base_scores()[k];
  }
  return std::move(builder).finish(first.columns(), std::move(base_scores), first.link());
}

}  // namespace boscage
