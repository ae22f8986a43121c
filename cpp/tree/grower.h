// The only loop that grows a tree. It owns the limits and constraints, and never touches a row.
#pragma once

#include <cstdint>
#include <vector>

#include "model/tree.h"
#include "tree/split_engine.h"

namespace boscage {

struct GrownTree {
  // Leaves hold plain Newton steps, and covers count rows. Nodes are in breadth-first order.
  Tree tree;
  // For each of the engine's nodes that is a leaf, its place among the leaf values.
  std::vector<std::uint32_t> leaf_of_node;
};

// `empty_columns` gave no feature, but count in the shares of column sampling.
GrownTree grow_tree(Team& team, SplitEngine& engine, const SplitRule& rule, RandomKey key,
                    std::size_t empty_columns = 0);

}  // namespace boscage
