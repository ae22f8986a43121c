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

}  // namespace

Forest shifted(const Forest& forest, std::span<const double> constants) {
  require(constants.size() == forest.outputs(), "each output needs a constant");
  std::vector<double> scores = forest.base_scores();
  std::ranges::transform(scores, constants, scores.begin(), std::plus{});
  return {forest.columns(), forest.features(), forest.trees(), std::move(scores), forest.link()};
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
      return own.empty() ? 1 : *middle / kStepsInMedianLeaf;
    });
  }
  for_each_value([&](std::size_t output, double& value) {
    if (const double count = std::round(value / steps[output]); std::isfinite(count))
      value = count * steps[output] + 0.0;
  });
  for (Tree& tree : added) {
    for (Node& node : tree.nodes) node.gain = round_to_bits(node.gain, 5);
  }
  return {forest.columns(), forest.features(), std::move(trees), forest.base_scores(), forest.link()};
}

}  // namespace boscage
