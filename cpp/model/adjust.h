// Changes to a finished forest.
#pragma once

#include <span>

#include "model/forest.h"

namespace boscage {

// Adds a constant to each output. Sums that were exact stay so.
Forest shifted(const Forest& forest, std::span<const double> constants);

// Rounds the leaves and gains of the trees from `first_round` on, so that a file of them compresses well. The
// steps are too fine to change a model's error by a ten-thousandth. Sums of such leaves are exact, so
// prediction can add them as integers.
Forest rounded(const Forest& forest, std::int32_t first_round);

}  // namespace boscage
