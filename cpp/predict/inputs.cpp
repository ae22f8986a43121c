#include "predict/inputs.h"

#include <algorithm>

namespace boscage {

void RankedSet::insert(std::size_t number) {
  if (number >= ranks_.size()) ranks_.resize(number + 1);
  ranks_[number] = 1;
}

std::vector<std::uint32_t> RankedSet::seal() {
  std::vector<std::uint32_t> members;
  for (std::uint32_t number = 0; number < ranks_.size(); ++number) {
    if (ranks_[number] != 0) members.push_back(number);
  }
  std::ranges::fill(ranks_, members.size());
  for (std::uint32_t rank = 0; rank < members.size(); ++rank) ranks_[members[rank]] = rank;
  return members;
}

Inputs::Inputs(const Forest& forest, std::span<const Tree> trees) : features_(forest.features()) {
  for (const Tree& tree : trees) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const Feature& feature = features_[node.feature];
      if (feature.is_plain()) {
        column_set_.insert(feature.columns[0]);
      } else {
        other_set_.insert(node.feature);
      }
    }
  }
  columns_ = column_set_.seal();
  others_ = other_set_.seal();
}

}  // namespace boscage
