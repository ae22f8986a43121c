#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "model/feature.h"

namespace boscage {

struct Node {
  std::int32_t feature = -1;  // -1 in a leaf
  // A split's left child, which comes later in the tree and is followed by the right child.
  // In a leaf, its place among the tree's leaf values.
  std::int32_t child = 0;
  // A category split's left set is a bit set of `set_words` words from Tree::sets[set_start].
  std::int32_t set_start = 0;
  std::int32_t set_words = 0;
  double threshold = 0;  // a value at or below it goes left
  double cover = 0;      // weight of the training rows that came here
  double gain = 0;
  std::uint8_t missing_left = 0;

  bool is_leaf() const { return feature < 0; }
};

// Adds `width` values to the outputs from `output` on. The root is node 0.
struct Tree {
  std::int32_t round = 0;
  std::int32_t output = 0;
  std::int32_t width = 1;
  std::vector<Node> nodes;
  std::vector<double> values;  // leaves x width, shrinkage included
  std::vector<std::uint32_t> sets;

  // The definition of a split, which every faster path must match.
  bool goes_left(const Node& node, double value) const {
    if (std::isnan(value)) return node.missing_left != 0;
    if (node.set_words == 0) return value <= node.threshold;
    const std::int32_t code = category_code(value);
    return code >= 0 && code / 32 < node.set_words &&
           (sets[node.set_start + code / 32] >> code % 32 & 1) != 0;
  }

  const double* leaf_values(const Node& leaf) const {
    return values.data() + static_cast<std::size_t>(leaf.child) * width;
  }

  // Throws unless the nodes form one binary tree in which every index is in range.
  void validate(const std::vector<Feature>& features, std::size_t outputs) const;
};

}  // namespace boscage
