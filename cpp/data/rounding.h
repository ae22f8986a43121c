// Keeps splits away from the rounding of float32, so that a row reaches the same leaf in either float type.
#pragma once

#include <vector>

#include "data/training_feature.h"
#include "data/value_groups.h"

namespace boscage {

// How one feature's values move when its columns are rounded.
struct Rounding {
  // Whether the value is computed from rounded cells, and so is not just rounded itself.
  bool is_computed = false;
  // The size of the terms that cancel in it. Their rounding remains.
  double cancellation = 0;

  // A threshold that is at least `low` and below `high`, about halfway where that is a number.
  double threshold_between(double low, double high) const;

  // Joins neighbours that differ only by rounding. Whole numbers are exact, and stay apart; so do the values
  // of a feature that float32 is too coarse for.
  void join(std::vector<ValueGroup>& groups) const;
};

// By feature; the same on any workers.
std::vector<Rounding> measure_rounding(Team& team, const Dataset& data,
                                       const std::vector<TrainingFeature>& features);

}  // namespace boscage
