#include "boost/trend.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/staircase.h"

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

}  // namespace boscage
