// Fits the trees of one round to the current gradients, and adds them to the scores.
#pragma once

#include <memory>
#include <vector>

#include "boost/boost_settings.h"
#include "boost/feature_set.h"
#include "boost/row_state.h"
#include "boost/target_sampler.h"
#include "tree/grower.h"

namespace boscage {

class TreeFitter {
 public:
  TreeFitter(const FeatureSet& features, const Loss& loss, const BoostSettings& settings, RowState& rows);

  // Later rounds split on these, of which the last `derived` are derived ones.
  void use(const FeatureSet& features, std::int32_t derived);
  void focus(const std::vector<float>& chances);

  // Leaves `rows` evaluated at the new scores.
  std::vector<Tree> fit_round(Team& team, std::int32_t round);

 private:
  SplitRule rule_for(GradientMass mass, const Quantizer& grid, std::size_t output,
                     double dispersion = 0) const;
  double dispersion(Team& team, SplitTarget target) const;
  Tree fit_tree(Team& team, std::size_t output, RandomKey key, bool ends_round);
  void fill_leaves_exactly(Team& team, SplitTarget target, Tree& tree) const;
  void fill_vector_leaves(Team& team, Tree& tree) const;
  void refit(Team& team, Tree& tree) const;
  void add_to_scores(Team& team, GrownTree& grown, bool is_labelled, bool ends_round);

  const FeatureSet* features_ = nullptr;
  const Dataset& data_;
  const Loss& loss_;
  const BoostSettings& settings_;
  RowState& rows_;
  TargetSampler sampler_;
  std::unique_ptr<Engine> engine_;
  std::vector<TreeSettings> styles_;
  const TreeSettings* style_ = nullptr;  // of this round
  double rate_ = 0;                      // of this round
  // Each of these exists only if the settings need it.
  Buffer<std::uint32_t> leaf_of_;
  Buffer<Weighted> residuals_;
  std::vector<double> scores_before_round_;
};

}  // namespace boscage
