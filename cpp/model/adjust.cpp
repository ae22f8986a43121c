#include "model/adjust.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "base/round_to_bits.h"
#include "model/leaf_units.h"

namespace boscage {
namespace {

constexpr double kStepsInMedianLeaf = 24;
// Under a link, scores have a scale of their own. But a target that varies little, or a low learning rate,
// can make all leaves small beside it.
constexpr double kStepUnderLink = 0x1p-11;
constexpr double kStepsInMedianTree = 8;  // at least, up to its largest leaf
// Half of a double's bits, which leaves the others for the number of steps in a score.
constexpr int kStepBits = 26;
// Trees that join later may make sums this many times as large.
constexpr double kRoomToJoin = 16;

// Calls visit(output, value) for each leaf value.
void for_each_value(auto& tree, const auto& visit) {
  for (std::size_t leaf = 0; leaf < tree.values.size(); leaf += tree.width) {
    for (int k = 0; k < tree.width; ++k) visit(tree.output + k, tree.values[leaf + k]);
  }
}

double largest_size(std::span<const double> values, std::size_t stride) {
  double largest = 0;
  for (std::size_t at = 0; at < values.size(); at += stride)
    largest = std::max(largest, std::abs(values[at]));
  return largest;
}

double largest_leaf(const Tree& tree, int k) {
  return largest_size(std::span(tree.values).subspan(k), tree.width);
}

// Of those that are not zero, or else 0.
double median_size(std::vector<double> sizes) {
  std::erase(sizes, 0);
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return sizes.empty() ? 0 : *middle;
}

// The step to which each output of these trees can be rounded, or 0 if all its leaves are zero.
std::vector<double> leaf_steps(const Forest& forest, std::span<const Tree> trees) {
  std::vector<std::vector<double>> sizes(forest.outputs());
  std::vector<double> steps(forest.outputs());
  if (forest.link() == Link::identity || forest.link() == Link::sorted) {
    for (const Tree& tree : trees)
      for_each_value(tree,
                     [&](std::size_t output, double value) { sizes[output].push_back(std::abs(value)); });
    for (std::size_t k = 0; k < steps.size(); ++k)
      steps[k] = round_to_bits(median_size(std::move(sizes[k])) / kStepsInMedianLeaf, kStepBits);
    return steps;
  }
  // Only the differences between classes matter, so they share one scale.
  const bool is_shared = forest.link() == Link::softmax;
  for (const Tree& tree : trees) {
    if (is_shared) sizes[0].push_back(largest_size(tree.values, 1));
    for (int k = 0; !is_shared && k < tree.width; ++k)
      sizes[tree.output + k].push_back(largest_leaf(tree, k));
  }
  for (std::size_t k = 0; k < steps.size(); ++k) {
    const double coarsest = median_size(sizes[is_shared ? 0 : k]) / kStepsInMedianTree;
    // A power of two leaves the low bytes of every leaf empty.
    for (steps[k] = kStepUnderLink; steps[k] > coarsest;) steps[k] /= 2;
  }
  return steps;
}

void round_leaves(std::span<Tree> trees, std::span<const double> steps) {
  for (Tree& tree : trees) {
    for_each_value(tree, [&](std::size_t output, double& value) {
      if (const double count = std::round(value / steps[output]); std::isfinite(count))
        value = count * steps[output] + 0.0;
    });
  }
}

// Drops the last bits of each base score, which its largest sum with the leaves could not hold anyway. It
// keeps them if they matter beside the smallest leaf, as when one leaf is huge.
std::vector<double> with_room_for(const std::vector<Tree>& trees, std::vector<double> scores) {
  std::vector<double> bounds(scores.size());
  std::vector<double> least(scores.size(), HUGE_VAL);
  for (const Tree& tree : trees) {
    for (int k = 0; k < tree.width; ++k) bounds[tree.output + k] += largest_leaf(tree, k);
    for_each_value(tree, [&](std::size_t output, double value) {
      if (value != 0) least[output] = std::min(least[output], std::abs(value));
    });
  }
  for (std::size_t k = 0; k < scores.size(); ++k) {
    const double bound = kRoomToJoin * bounds[k] + std::abs(scores[k]);
    const double spacing = std::nextafter(bound, HUGE_VAL) - bound;
    if (spacing < 0x1p-20 * least[k]) scores[k] -= std::remainder(scores[k], spacing);
  }
  return scores;
}

}  // namespace

Forest shifted(const Forest& forest, std::span<const double> constants) {
  require(constants.size() == forest.outputs(), "each output needs a constant");
  std::vector<double> scores = forest.base_scores();
  std::ranges::transform(scores, constants, scores.begin(), std::plus{});
  return {forest.columns(), forest.features(), forest.trees(),
          with_room_for(forest.trees(), std::move(scores)), forest.link()};
}

Forest rounded(const Forest& forest, std::int32_t first_round) {
  std::vector<Tree> trees = forest.trees();
  const std::span added = std::span(trees).subspan(forest.trees_before(first_round));
  round_leaves(added, leaf_steps(forest, added));
  for (Tree& tree : added) {
    for (Node& node : tree.nodes) node.gain = round_to_bits(node.gain, 5);
  }
  std::vector<double> scores =
      first_round == 0 ? with_room_for(trees, forest.base_scores()) : forest.base_scores();
  return {forest.columns(), forest.features(), std::move(trees), std::move(scores), forest.link()};
}

void round_to_join(const Forest& forest, const Forest& like, std::span<Tree> trees) {
  std::vector<double> steps = find_leaf_units(forest).units;
  const std::vector<double> coarsest = leaf_steps(like, like.trees());
  for (std::size_t k = 0; k < steps.size(); ++k) {
    // Each halving doubles the forest's counts, so a step that is nearly fine enough will do.
    while (steps[k] > 1.5 * coarsest[k]) steps[k] /= 2;
  }
  round_leaves(trees, steps);
}

}  // namespace boscage
