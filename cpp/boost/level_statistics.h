// Features for a column with many levels, or for a pair of columns.
#pragma once

#include <span>
#include <vector>

#include "boost/levels.h"
#include "data/training_feature.h"

namespace boscage {

// Each level's row count, which leaves out a training row itself, and its group.
TrainingFeature level_counts(const Dataset& data, const InnerFolds& folds, const Levels& levels,
                             std::span<const std::int64_t> rows);

// For each response, the step that each level asks for, shrunk by as much as levels are seen to differ
// (empirical Bayes). A training row's leaves out its whole fold. A response in which the levels differ no
// more than by chance gives no feature.
std::vector<TrainingFeature> level_effects(const Loss& loss, const InnerFolds& folds, const Levels& levels,
                                           std::span<const Response> responses);

// The levels that have rows enough to be told apart in a split, the most frequent first, in as few features
// as will hold them.
std::vector<TrainingFeature> level_subsets(std::int32_t column, std::span<const std::int64_t> rows);

}  // namespace boscage
