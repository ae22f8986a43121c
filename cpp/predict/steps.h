// What the walkers share. Each makes a step of every node, and numbers the steps alike.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/tree.h"

namespace boscage {

// Node i of a tree is step `root + i`. Roots are odd, so that two siblings differ only in their last bit.
struct SteppedTree {
  const Tree* tree;
  std::uint32_t root;
  int height, output, width;

  std::uint32_t end() const { return root + tree->nodes.size(); }

  void add_leaf(std::uint32_t step, double* row_scores) const {
    const double* values = tree->leaf_values(tree->nodes[step - root]);
    for (int k = 0; k < width; ++k) row_scores[output + k] += values[k];
  }
};

std::vector<SteppedTree> number_steps(std::span<const Tree> trees);

inline std::size_t step_count(std::span<const SteppedTree> trees) {
  return trees.empty() ? 0 : trees.back().end();
}

}  // namespace boscage
