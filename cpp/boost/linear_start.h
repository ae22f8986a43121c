// A smooth trend in each of a few columns, fitted before the first tree. Trees follow a slope only in noisy
// steps; this gives them less of one to follow.
#pragma once

#include <vector>

#include "boost/boost_settings.h"
#include "boost/row_state.h"
#include "boost/training_set.h"

namespace boscage {

// Takes part of one ridge Newton step in the steepest numeric columns, and leaves `rows` evaluated after it.
// Each trend is returned as an ordinary tree with a leaf for each bin, so nothing that reads a model needs to
// know about it.
std::vector<Tree> fit_linear_start(Team& team, const TrainingSet& set, const BoostSettings& settings,
                                   RowState& rows);

}  // namespace boscage
