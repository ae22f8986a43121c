#include "boost/trend.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace boscage {
namespace {

// Keeps sums of edges finite.
constexpr double kLargest = 1e300;

// The middle of each bin. The outer two are as wide as their neighbours.
std::vector<double> bin_centres(std::span<const double> edges) {
  const auto edge = [&](std::size_t at) { return std::clamp(edges[at], -kLargest, kLargest); };
  const std::size_t last = edges.size() - 1;
  std::vector<double> centres{0, edge(0) - (edge(1) - edge(0)) / 2};
  for (std::size_t at = 0; at < last; ++at) centres.push_back((edge(at) + edge(at + 1)) / 2);
  centres.push_back(edge(last) + (edge(last) - edge(last - 1)) / 2);
  return centres;
}

}  // namespace

Trend::Trend(std::int32_t feature, std::span<const double> edges, std::vector<double> weights)
    : feature_(feature), edges_(edges), weights_(std::move(weights)), levels_(bin_centres(edges)) {
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (double below = weights_[1]; below < (total - weights_[0]) / 2 && median_bin_ + 1 < weights_.size();)
    below += weights_[++median_bin_];
  weights_[median_bin_] += std::exchange(weights_[0], 0);

  const auto mean_of = [&](const auto& function) {
    double sum = 0;
    for (std::size_t bin = 1; bin < levels_.size(); ++bin)
      sum += weights_[bin] / total * function(levels_[bin]);
    return sum;
  };
  const double median = levels_[0] = levels_[median_bin_];
  for (double& level : levels_) level -= median;
  const double scale = 2 * mean_of([](double level) { return std::abs(level); });
  for (double& level : levels_) level = scale > 0 ? level / (scale + std::abs(level)) : 0;
  const double mean = mean_of([](double level) { return level; });
  const double spread = std::sqrt(mean_of([&](double level) { return (level - mean) * (level - mean); }));
  for (double& level : levels_) level = spread > 0 ? (level - mean) / spread : 0;
}

Tree Trend::tree(double slope, double gain_unit) const {
  Tree tree = staircase(feature_, edges_, std::span(levels_).subspan(1), std::span(weights_).subspan(1),
                        median_bin_ - 1, gain_unit);
  for (double& value : tree.values) value *= slope;
  return tree;
}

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
