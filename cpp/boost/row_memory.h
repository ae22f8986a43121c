// Where rows are copies of each other, boosting is stopped for rows that are new. But the copies may recur,
// so the model also remembers what each training row still asks of it, for those that repeat it exactly.
#pragma once

#include <span>

#include "loss/loss.h"
#include "model/forest.h"

namespace boscage {

// Adds to the last round a tree for each output, on a lookup of whole rows in these `columns`. `scores` are
// the forest's for each row, offsets included, as rows x outputs. The forest stays as it is unless some
// copies of a row tell the loss of the others.
Forest with_row_memory(Team& team, const Loss& loss, const Forest& forest, std::span<const double> scores,
                       std::vector<std::int32_t> columns);

}  // namespace boscage
