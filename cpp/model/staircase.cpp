#include "model/staircase.h"

#include <algorithm>
#include <utility>

namespace boscage {

Tree staircase(std::int32_t feature, std::span<const double> edges, std::span<const double> heights,
               std::span<const double> weights, std::size_t missing_step, double gain_unit) {
  // Running sums from the first step: entry b is for the steps before b.
  std::vector<double> weight{0};
  std::vector<double> moment{0};
  for (std::size_t step = 0; step < heights.size(); ++step) {
    weight.push_back(weight.back() + weights[step]);
    moment.push_back(moment.back() + weights[step] * heights[step]);
  }
  const auto square = [&](std::size_t first, std::size_t end) {
    const double sum = moment[end] - moment[first];
    return weight[end] > weight[first] ? sum * sum / (weight[end] - weight[first]) : 0;
  };
  Tree tree;
  std::vector<std::pair<std::size_t, std::size_t>> runs{{0, heights.size()}};  // of steps, by node
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const auto [first, end] = runs[at];
    Node& node = tree.nodes.emplace_back();
    node.cover = weight[end] - weight[first];
    if (end - first == 1) {
      node.child = static_cast<std::int32_t>(tree.values.size());
      tree.values.push_back(heights[first]);
      continue;
    }
    const std::size_t middle = (first + end) / 2;
    node.feature = feature;
    node.child = static_cast<std::int32_t>(runs.size());
    node.threshold = edges[middle - 1];
    node.missing_left = missing_step < middle ? 1 : 0;
    node.gain = gain_unit * std::max(square(first, middle) + square(middle, end) - square(first, end), 0.0);
    runs.insert(runs.end(), {{first, middle}, {middle, end}});
  }
  return tree;
}

}  // namespace boscage
