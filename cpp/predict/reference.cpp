#include "predict/reference.h"

#include <algorithm>

namespace boscage {

std::int32_t walk(const Forest& forest, const Tree& tree, const Table& table, std::size_t row) {
  std::int32_t index = 0;
  while (!tree.nodes[index].is_leaf()) {
    const Node& node = tree.nodes[index];
    double value = 0;
    forest.features()[node.feature].read(table, row, 1, &value);
    index = node.child + (tree.goes_left(node, value) ? 0 : 1);
  }
  return index;
}

void reference_scores(const Forest& forest, const Table& table, double* scores) {
  for (std::size_t row = 0; row < table.rows; ++row, scores += forest.outputs()) {
    std::ranges::copy(forest.base_scores(), scores);
    for (const Tree& tree : forest.trees()) {
      const double* values = tree.leaf_values(tree.nodes[walk(forest, tree, table, row)]);
      for (std::int32_t k = 0; k < tree.width; ++k) scores[tree.output + k] += values[k];
    }
  }
}

}  // namespace boscage
