// A grid for the split search that is coarse enough for a row's gradient, Hessian and count to share a word.
#pragma once

#include <optional>

#include "boost/row_state.h"

namespace boscage {

// `source` is on the fine grid, and `mass` is that of rows that number `rows`, each counted as many times as
// a whole weight says. There is no coarse grid if the rows differ too much in size for one.
std::optional<Quantizer> coarse_grid(Team& team, const RowState& state, const Dataset& data,
                                     const RowSource& source, GradientMass mass, double rows);

}  // namespace boscage
