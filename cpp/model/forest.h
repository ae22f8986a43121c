// A whole model. It knows no bins and no loss.
#pragma once

#include <vector>

#include "model/feature.h"
#include "model/link.h"
#include "model/tree.h"

namespace boscage {

// A raw score is its base score plus the leaf values of the trees, added in tree order. Immutable.
class Forest {
 public:
  // The one way in for training, files and imports. Trees must be in order of round.
  Forest(std::size_t columns, std::vector<Feature> features, std::vector<Tree> trees,
         std::vector<double> base_scores, Link link);

  std::size_t columns() const { return columns_; }
  std::size_t outputs() const { return base_scores_.size(); }
  std::size_t rounds() const { return trees_.empty() ? 0 : trees_.back().round + std::size_t{1}; }
  const std::vector<Feature>& features() const { return features_; }
  const std::vector<Tree>& trees() const { return trees_; }
  const std::vector<double>& base_scores() const { return base_scores_; }
  Link link() const { return link_; }

  // How many trees belong to earlier rounds.
  std::size_t trees_before(std::size_t round) const;

  // Total split gain by user column. The columns of a feature get equal shares.
  std::vector<double> column_gains() const;

 private:
  std::size_t columns_;
  std::vector<Feature> features_;
  std::vector<Tree> trees_;
  std::vector<double> base_scores_;
  Link link_;
};

}  // namespace boscage
