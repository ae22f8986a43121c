#pragma once

#include <vector>

#include "boost/row_state.h"
#include "boost/training_set.h"

namespace boscage {

// The constant scores with the least loss on the rows that train, on top of any offsets. Disturbs `rows`.
std::vector<double> best_constant(Team& team, const TrainingSet& set, RowState& rows);

}  // namespace boscage
