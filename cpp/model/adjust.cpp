#include "model/adjust.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"
#include "base/round_to_bits.h"

namespace boscage {
namespace {

constexpr double kStepsInMedianLeaf = 24;
// Under a link, scores have a scale of their own.
constexpr double kStepUnderLink = 0x1p-11;
// Half of a double's bits, which leaves the others for the number of steps in a score.
constexpr int kStepBits = 26;

// Drops the last bits of each base score, which its largest sum with the leaves could not hold anyway. It
// keeps them if they matter beside the smallest leaf, as when one leaf is huge.
std::vector<double> with_room_for(const std::vector<Tree>& trees, std::vector<double> scores) {
  std::vector<double> bounds(scores.size());
  std::vector<double> least(scores.size(), HUGE_VAL);
  for (const Tree& tree : trees) {
    for (int k = 0; k < tree.width; ++k) {
      double largest = 0;
      for (std::size_t at = k; at < tree.values.size(); at += tree.width) {
        const double size = std::abs(tree.values[at]);
        largest = std::max(largest, size);
        if (size > 0) least[tree.output + k] = std::min(least[tree.output + k], size);
      }
      bounds[tree.output + k] += largest;
    }
  }
  for (std::size_t k = 0; k < scores.size(); ++k) {
    const double bound = bounds[k] + std::abs(scores[k]);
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
  const auto for_each_value = [&](const auto& visit) {
    for (Tree& tree : added) {
      for (std::size_t at = 0; at < tree.values.size(); ++at)
        visit(tree.output + at % tree.width, tree.values[at]);
    }
  };
  std::vector<double> steps(forest.outputs(), kStepUnderLink);
  if (forest.link() == Link::identity || forest.link() == Link::sorted) {
    std::vector<std::vector<double>> sizes(forest.outputs());
    for_each_value([&](std::size_t output, double value) {
      if (value != 0) sizes[output].push_back(std::abs(value));
    });
    std::ranges::transform(sizes, steps.begin(), [](std::vector<double>& own) {
      const auto middle = own.begin() + std::ssize(own) / 2;
      std::ranges::nth_element(own, middle);
      return own.empty() ? 1 : round_to_bits(*middle / kStepsInMedianLeaf, kStepBits);
    });
  }
  for_each_value([&](std::size_t output, double& value) {
    if (const double count = std::round(value / steps[output]); std::isfinite(count))
      value = count * steps[output] + 0.0;
  });
  for (Tree& tree : added) {
    for (Node& node : tree.nodes) node.gain = round_to_bits(node.gain, 5);
  }
  std::vector<double> scores =
      first_round == 0 ? with_room_for(trees, forest.base_scores()) : forest.base_scores();
  return {forest.columns(), forest.features(), std::move(trees), std::move(scores), forest.link()};
}

}  // namespace boscage
