#pragma once

#include <cstdint>
#include <vector>

#include "model/tree.h"

namespace boscage {

// Moves leaf values as little as a walk from the root can, until the tree obeys `monotonic_cst`. The grower
// sees to this for its own values, but refitted ones may have left their bounds.
void make_monotone(Tree& tree, const std::vector<Feature>& features,
                   const std::vector<std::int8_t>& monotonic_cst);

}  // namespace boscage
