// Changes to a finished forest.
#pragma once

#include <span>

#include "model/forest.h"

namespace boscage {

// Adds a constant to each output. Sums that were exact stay so.
Forest shifted(const Forest& forest, std::span<const double> constants);

// Rounds the leaves and gains of the trees from `first_round` on, so that a file of them compresses well. The
// steps are far finer than the noise in the leaves. Sums of such leaves are exact, so
// prediction can add them as integers.
Forest rounded(const Forest& forest, std::int32_t first_round);

// Rounds trees that will be added to a rounded `forest`, so that its leaves can still be added as integers.
// The steps are about as fine as `rounded` would choose for `like`. If the forest is not rounded, nor are
// they.
void round_to_join(const Forest& forest, const Forest& like, std::span<Tree> trees);

}  // namespace boscage
