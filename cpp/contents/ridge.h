// Cross-fitted ridge regression: lane f leaves out fold f, and the lane after the folds leaves out nothing.
#pragma once

#include <vector>

#include "contents/design.h"

namespace boscage {

constexpr std::size_t kRidgeFolds = 5;
constexpr std::size_t kWholeLane = kRidgeFolds;

// For each item and fold, sums over the item's rows in that fold. Other lanes are zero.
struct FoldSums {
  std::vector<Lanes> weights;  // about 1 for a row
  std::vector<Lanes> targets;  // times the weights
};

// Makes the weighted mean of the targets zero.
void centre(Team& team, const Design& design, FoldSums& sums);

// The terms' weights, by conjugate gradients. Early steps fit what the items have most in common, so stopping
// where the left-out folds are predicted best adds what penalty the data needs.
std::vector<Lanes> fit_ridge(Team& team, const Design& design, const FoldSums& sums, int most_steps);

// By how many standard errors the scores agree with the targets of the folds that they leave out.
double agreement(Team& team, const Design& design, const FoldSums& sums, std::span<const Lanes> weights);

}  // namespace boscage
