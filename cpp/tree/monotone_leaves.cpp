#include "tree/monotone_leaves.h"

#include <algorithm>

#include "tree/split.h"

namespace boscage {

void make_monotone(Tree& tree, const std::vector<Feature>& features,
                   const std::vector<std::int8_t>& monotonic_cst) {
  if (monotonic_cst.empty()) return;
  struct Spread {
    double lowest;
    double highest;
    double mean;
  };
  const std::vector<Node>& nodes = tree.nodes;
  std::vector<Spread> spreads(nodes.size());
  for (std::size_t at = nodes.size(); at-- > 0;) {
    const Node& node = nodes[at];
    if (node.is_leaf()) {
      spreads[at] = {tree.values[node.child], tree.values[node.child], tree.values[node.child]};
      continue;
    }
    const Spread left = spreads[node.child];
    const Spread right = spreads[node.child + 1];
    const double share = node.cover > 0 ? nodes[node.child].cover / node.cover : 0.5;
    spreads[at] = {std::min(left.lowest, right.lowest), std::max(left.highest, right.highest),
                   share * left.mean + (1 - share) * right.mean};
  }
  std::vector<Bounds> bounds(nodes.size());
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    const Node& node = nodes[at];
    const auto confine = [&](double value) { return std::clamp(value, bounds[at].lower, bounds[at].upper); };
    if (node.is_leaf()) {
      tree.values[node.child] = confine(tree.values[node.child]);
      continue;
    }
    bounds[node.child] = bounds[node.child + 1] = bounds[at];
    const int direction = monotonic_cst[features[node.feature].columns[0]];
    if (direction == 0) continue;
    const std::size_t low = node.child + (direction > 0 ? 0 : 1);
    const std::size_t high = node.child + (direction > 0 ? 1 : 0);
    // Between the two sides' nearest leaves, whether those leave a gap or overlap.
    const auto [from, to] = std::minmax(spreads[low].highest, spreads[high].lowest);
    bounds[low].upper = bounds[high].lower =
        confine(std::clamp((spreads[low].mean + spreads[high].mean) / 2, from, to));
  }
}

}  // namespace boscage
