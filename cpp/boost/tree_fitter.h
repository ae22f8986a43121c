// Fits the trees of one round to the current gradients, and adds them to the scores.
#pragma once

#include <memory>
#include <vector>

#include "boost/boost_settings.h"
#include "boost/row_state.h"
#include "boost/training_set.h"
#include "tree/grower.h"

namespace boscage {

class TreeFitter {
 public:
  TreeFitter(const TrainingSet& set, const BoostSettings& settings, RowState& rows);

  // Leaves `rows` evaluated at the new scores.
  std::vector<Tree> fit_round(Team& team, std::int32_t round);

 private:
  RowSource source_for(const Gradient* gradients, GradientMass mass) const;
  SplitRule rule_for(const RowSource& source, GradientMass mass) const;
  void draw_rows(Team& team, RandomKey key);
  GrownTree grow(Team& team, const Gradient* gradients, GradientMass mass, RandomKey key);
  GrownTree grow_vector_tree(Team& team, RandomKey key);
  void add_to_scores(Team& team, GrownTree& grown, bool ends_round);

  const TrainingSet& set_;
  const Dataset& data_;
  const BoostSettings& settings_;
  RowState& rows_;
  std::unique_ptr<RowEngine> engine_;
  Buffer<std::uint8_t> is_passenger_;  // only when rows are sampled
  // Only for vector leaves:
  Buffer<Gradient> sketch_;
  Buffer<std::uint32_t> leaf_of_;
};

}  // namespace boscage
