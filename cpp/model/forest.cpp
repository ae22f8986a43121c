#include "model/forest.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/require.h"

namespace boscage {

Forest::Forest(std::size_t columns, std::vector<Feature> features, std::vector<Tree> trees,
               std::vector<double> base_scores, Link link)
    : columns_(columns),
      features_(std::move(features)),
      trees_(std::move(trees)),
      base_scores_(std::move(base_scores)),
      link_(link) {
  require(columns_ > 0 && columns_ <= kMaxColumns, "the number of columns is out of range");
  require(outputs() > 0 && outputs() <= kMaxOutputs, "the number of outputs is out of range");
  require(link_ <= Link::sorted, "the link is unknown");
  require(std::ranges::all_of(base_scores_, [](double score) { return std::isfinite(score); }),
          "a base score is not finite");
  for (const Feature& feature : features_) feature.validate(columns_);
  std::int64_t round = -1;
  for (const Tree& tree : trees_) {
    require(tree.round >= 0 && (tree.round == round || tree.round == round + 1),
            "the trees' rounds must count up from zero");
    round = tree.round;
    tree.validate(features_, outputs());
  }
}

std::size_t Forest::trees_before(std::size_t round) const {
  const auto is_earlier = [&](const Tree& tree) { return static_cast<std::size_t>(tree.round) < round; };
  return std::partition_point(trees_.begin(), trees_.end(), is_earlier) - trees_.begin();
}

std::vector<double> Forest::column_gains() const {
  std::vector<double> gains(columns_);
  std::vector<std::vector<std::int32_t>> columns(features_.size());
  std::ranges::transform(features_, columns.begin(), &Feature::distinct_columns);
  for (const Tree& tree : trees_) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const std::vector<std::int32_t>& sharers = columns[node.feature];
      for (const std::int32_t column : sharers)
        gains[column] += node.gain / static_cast<double>(sharers.size());
    }
  }
  return gains;
}

}  // namespace boscage
