#pragma once

#include <vector>

#include "boost/feature_set.h"
#include "boost/row_state.h"

namespace boscage {

// The constant scores with the least loss on the rows that train, on top of any offsets. Disturbs `rows`.
std::vector<double> best_constant(Team& team, const FeatureSet& features, const Loss& loss,
                                  const double* offsets, RowState& rows);

}  // namespace boscage
