#pragma once

#include <vector>

#include "base/team.h"
#include "data/training_feature.h"
#include "model/forest.h"

namespace boscage {

// What an earlier model scores on the rows of a fit, on top of `offsets`, as rows x outputs. If it was
// trained on these same rows, its fitted features hold their targets. Those that are among `fitted` then show
// it the out-of-fold values that it was trained on.
std::vector<double> replay(Team& team, const Dataset& data, const Forest& earlier, const double* offsets,
                           const std::vector<TrainingFeature>& fitted);

}  // namespace boscage
