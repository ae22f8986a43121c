#include "predict/inputs.h"

namespace boscage {

void RankedSet::insert(std::size_t number) {
  if (number / 32 >= words_.size()) words_.resize(number / 32 + 1);
  words_[number / 32].bits |= 1U << number % 32;
}

std::vector<std::uint32_t> RankedSet::seal() {
  std::vector<std::uint32_t> members;
  for (std::size_t at = 0; at < words_.size(); ++at) {
    words_[at].before = members.size();
    for (std::uint32_t bits = words_[at].bits; bits != 0; bits &= bits - 1) {
      members.push_back(at * 32 + std::countr_zero(bits));
    }
  }
  return members;
}

Inputs::Inputs(const Forest& forest, std::span<const Tree> trees) : features_(forest.features()) {
  for (const Tree& tree : trees) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const Feature& feature = features_[node.feature];
      if (feature.kind == FeatureKind::numeric) {
        column_set_.insert(feature.column);
      } else {
        other_set_.insert(node.feature);
      }
    }
  }
  columns_ = column_set_.seal();
  others_ = other_set_.seal();
}

}  // namespace boscage
