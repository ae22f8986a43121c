// From rows to the items of a ridge fit, and back.
#pragma once

#include "contents/content_features.h"

namespace boscage {

// Each row's item, or kNoItem for one that adds nothing to the fit.
using RowItems = std::vector<std::int32_t>;
constexpr std::int32_t kNoItem = -1;

// With `is_shared`, all workers have the same items, and their rows are added up.
FoldSums sum_by_fold(const ContentTargets& targets, std::span<const Gradient> response, const RowItems& items,
                     std::size_t item_count, bool is_shared);

// `feature` stands for the lane of `weights` that leaves nothing out. Rows with an item get their fold's
// lane.
TrainingFeature cross_fitted(Team& team, const ContentTargets& targets, const Design& design,
                             const RowItems& items, std::span<const Lanes> weights, Feature feature);

// The places of the `count` highest positive merits, rising.
std::vector<std::int64_t> best_places(std::span<const double> merits, std::size_t count);

}  // namespace boscage
