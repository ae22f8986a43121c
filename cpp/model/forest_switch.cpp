#include "model/forest_switch.h"

#include <numeric>
#include <utility>

#include "base/require.h"
#include "model/adjust.h"
#include "model/forest_builder.h"
#include "model/staircase.h"

namespace boscage {
namespace {

constexpr std::int32_t kRampSteps = 128;

// The steps on `feature` are finest near the start, where most rows are.
Tree ramp_tree(const Ramp& ramp, std::int32_t feature, const std::vector<double>& first_values) {
  const std::int32_t steps = ramp.slopes.empty() ? 1 : kRampSteps;
  const auto distance = [&](double step) { return ramp.reach * (step / steps) * (step / steps); };
  std::vector<double> numbers(steps);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<double> edges;
  for (const double step : std::span(numbers).subspan(1)) edges.push_back(ramp.start + distance(step));
  Tree tree = staircase(feature, edges, numbers, std::vector<double>(steps), steps - 1, 0);
  tree.width = static_cast<std::int32_t>(first_values.size());
  for (const double step : std::exchange(tree.values, {})) {
    for (std::size_t k = 0; k < first_values.size(); ++k)
      tree.values.push_back(first_values[k] + (steps > 1 ? ramp.slopes[k] * distance(step + 0.5) : 0));
  }
  return tree;
}

// The tree under a new root, whose other child is a leaf of zeros.
Tree behind_split(Tree tree, std::int32_t feature, double threshold, bool is_later, double cover) {
  const Node zeros{.child = static_cast<std::int32_t>(tree.values.size()) / tree.width,
                   .cover = is_later ? cover : 0};
  tree.values.resize(tree.values.size() + tree.width);
  for (Node& node : tree.nodes) node.child += node.is_leaf() ? 0 : 2;
  const Node root{.feature = feature, .child = 1, .threshold = threshold, .cover = cover, .missing_left = 1};
  tree.nodes.insert(tree.nodes.begin() + (is_later ? 0 : 1), zeros);
  tree.nodes.insert(tree.nodes.begin(), root);
  return tree;
}

}  // namespace

Forest switch_forests(const Forest& usual, const Forest& later, const Ramp& ramp) {
  require(
      usual.outputs() == later.outputs() && (ramp.slopes.empty() || ramp.slopes.size() == usual.outputs()),
      "the forests and the ramp must have the same outputs");
  ForestBuilder builder;
  const auto add = [&](std::vector<Feature> features, std::vector<Tree> trees, bool is_later) {
    const auto time = static_cast<std::int32_t>(features.size());
    features.push_back({FeatureKind::numeric, {ramp.column}});
    if (is_later) round_to_join(usual, later, trees);
    for (Tree& tree : trees) {
      const double cover = tree.nodes[0].cover;
      if (is_later) tree.nodes[0].cover = 0;
      tree = behind_split(std::move(tree), time, ramp.start, is_later, cover > 0 ? cover : 1);
    }
    builder.add(features, std::move(trees));
  };
  std::vector<double> shift = later.base_scores();
  for (std::size_t k = 0; k < shift.size(); ++k) shift[k] -= usual.base_scores()[k];
  add(usual.features(), usual.trees(), false);
  add({}, {ramp_tree(ramp, 0, shift)}, true);
  add(later.features(), later.trees(), true);
  return std::move(builder).finish(usual.columns(), usual.base_scores(), usual.link());
}

}  // namespace boscage
