// Which leaves can be added as small integers, and still give the reference's bits.
#pragma once

#include <cstddef>
#include <vector>

#include "model/forest.h"

namespace boscage {

// The leaves of the leading trees are whole numbers of their output's unit. No sum of them and the base score
// is ever rounded, so they can be added in any order. `rounded` in model/adjust.h makes such trees.
struct LeafUnits {
  const Tree* end = nullptr;  // the forest's first tree that is not one of them
  std::vector<double> units{};

  bool covers(const Tree& tree) const { return end != nullptr && &tree < end; }
};

// They hold only for scores that start as the base scores.
LeafUnits find_leaf_units(const Forest& forest);

}  // namespace boscage
