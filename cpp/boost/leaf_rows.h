// Passes over the rows of a grown tree's leaves.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "boost/row_state.h"

namespace boscage {

struct LeafRows {
  std::size_t leaves;
  const std::uint32_t* leaf_of;
  const std::uint8_t* is_out_of_bag;  // or null; these rows are left out
};

// Each leaf's sum for each source, as sources x leaves.
std::vector<GradientSum> sum_leaves(Team& team, const Dataset& data, const LeafRows& rows,
                                    std::span<const RowSource> sources);

// The loss's best value for each leaf, from one output's `scores`. `spare` has room for every row. A leaf
// with fewer than `least_rows`, which a symmetric tree can have, gets zero.
std::vector<double> refit_leaves(Team& team, const Loss& loss, const LossShape& shape, const LeafRows& rows,
                                 std::size_t output, const double* scores, std::size_t least_rows,
                                 Weighted* spare);

}  // namespace boscage
