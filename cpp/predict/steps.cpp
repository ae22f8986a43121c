#include "predict/steps.h"

#include <algorithm>

#include "base/require.h"

namespace boscage {

std::vector<SteppedTree> number_steps(std::span<const Tree> trees) {
  std::vector<SteppedTree> stepped;
  std::vector<int> depths;
  for (const Tree& tree : trees) {
    // A gap of one would put full trees a power of two apart, in the same cache sets.
    const std::size_t root = step_count(stepped) + 3;
    require(root + tree.nodes.size() <= INT32_MAX, "the model has too many nodes");
    depths.assign(tree.nodes.size(), 0);
    for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
      const Node& node = tree.nodes[index];
      if (!node.is_leaf()) depths[node.child] = depths[node.child + 1] = depths[index] + 1;
    }
    stepped.push_back(
        {&tree, static_cast<std::uint32_t>(root), std::ranges::max(depths), tree.output, tree.width});
  }
  return stepped;
}

}  // namespace boscage
