#include "model/tree.h"

#include <algorithm>

#include "base/require.h"

namespace boscage {
namespace {

// Marks a slot as used, and tells whether it exists and was free.
bool claim(std::vector<bool>& used, std::int64_t slot) {
  if (slot < 0 || slot >= std::ssize(used) || used[slot]) return false;
  used[slot] = true;
  return true;
}

}  // namespace

void Tree::validate(const std::vector<Feature>& features, std::size_t outputs) const {
  require(output >= 0 && width > 0 && static_cast<std::size_t>(output) + width <= outputs,
          "a tree writes an output that does not exist");
  const std::size_t leaves = (nodes.size() + 1) / 2;
  require(nodes.size() % 2 == 1 && values.size() == leaves * width,
          "a tree's leaf values do not match its nodes");
  require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
          "a leaf value is not finite");
  std::vector<bool> has_parent(nodes.size());
  std::vector<bool> has_leaf(leaves);
  for (std::int64_t index = 0; index < std::ssize(nodes); ++index) {
    const Node& node = nodes[index];
    require(index == 0 || has_parent[index], "a node has no parent");
    require(node.cover >= 0 && std::isfinite(node.cover) && std::isfinite(node.gain),
            "a node's cover or gain is out of range");
    if (node.is_leaf()) {
      require(node.feature == -1 && claim(has_leaf, node.child), "a leaf has no value of its own");
      continue;
    }
    require(node.child > index && claim(has_parent, node.child) && claim(has_parent, node.child + 1LL),
            "a node's children are out of place");
    require(node.feature < std::ssize(features), "a node splits on a feature that does not exist");
    require(!std::isnan(node.threshold) && node.missing_left <= 1, "a node's split is malformed");
    require(node.set_start >= 0 && node.set_words >= 0 &&
                std::int64_t{node.set_start} + node.set_words <= std::ssize(sets) &&
                (node.set_words > 0) == (features[node.feature].is_split_by_sets()),
            "a node's category set is malformed");
  }
}

}  // namespace boscage
