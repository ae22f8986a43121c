#include "data/bin_edges.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/value_sample.h"
#include "data/value_sort.h"

namespace boscage {
namespace {

struct Level {
  double value;
  double weight;
};

std::vector<Level> distinct_values(const ValueSample& sample) {
  std::vector<Level> levels;
  levels.reserve(sample.values.size());
  for (const std::uint32_t at : sorted_order(sample.values)) {
    if (levels.empty() || levels.back().value != sample.values[at]) levels.push_back({sample.values[at], 0});
    levels.back().weight += static_cast<double>(sample.weights[at]);
  }
  return levels;
}

// Bins of equal weight, except that a value heavier than a bin stands alone and does not use up the others.
std::vector<double> cut(const std::vector<Level>& levels, std::size_t max_bins) {
  double total = 0;
  double heaviest = 0;
  for (const Level& level : levels) {
    total += level.weight;
    heaviest = std::max(heaviest, level.weight);
  }
  // A column that is nearly all one value gets fewer bins, or a sparse table's histograms would outgrow it.
  const auto deserved =
      static_cast<std::size_t>(16.0 * static_cast<double>(max_bins) * (1 - heaviest / total));
  const std::size_t bins = std::min(max_bins, std::max<std::size_t>(deserved, 16));

  const double heavy = total / static_cast<double>(bins);
  double light_weight = total;
  std::size_t heavy_left = 0;
  for (const Level& level : levels) {
    if (level.weight <= heavy) continue;
    light_weight -= level.weight;
    ++heavy_left;
  }
  std::vector<double> edges;
  double filled = 0;
  double target = 0;
  for (std::size_t at = 0; at + 1 < levels.size() && edges.size() + 1 < bins; ++at) {
    const std::size_t bins_left = bins - edges.size();
    const bool is_heavy = levels[at].weight > heavy;
    heavy_left -= is_heavy ? 1 : 0;
    if (filled == 0)
      target = light_weight / static_cast<double>(std::max(bins_left, heavy_left + 1) - heavy_left);
    filled += levels[at].weight;
    light_weight -= is_heavy ? 0 : levels[at].weight;
    const double next = levels[at + 1].weight;
    if (is_heavy || next > heavy || filled + next / 2 > target || levels.size() - at <= bins_left) {
      edges.push_back(threshold_between(levels[at].value, levels[at + 1].value));
      filled = 0;
    }
  }
  return edges;
}

}  // namespace

double threshold_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  return middle >= low && middle < high ? middle : low;
}

std::vector<BinEdges> find_bin_edges(Team& team, const Dataset& data,
                                     const std::vector<TrainingFeature>& features, int max_bins) {
  std::vector<BinEdges> found(features.size());
  // A few features at a time, which bounds the memory that samples take.
  const std::size_t wave = data.communicator().is_alone() ? std::max(32, team.size()) : 64;
  for (std::size_t first = 0; first < features.size(); first += wave) {
    std::vector<std::int32_t> chosen(std::min(wave, features.size() - first));
    std::iota(chosen.begin(), chosen.end(), first);
    sample_values(team, data, features, chosen, [&](std::int32_t index, const ValueSample& sample) {
      BinEdges& bins = found[index];
      bins.nonzero_share = sample.nonzero_share;
      bins.has_missing = sample.has_missing;
      const Feature& feature = features[index].feature;
      if (feature.kind == FeatureKind::category) {
        for (int code = 1; code < data.level_counts()[feature.column]; ++code)
          bins.edges.push_back(code - 0.5);
      } else if (!sample.values.empty()) {
        bins.edges = cut(distinct_values(sample), max_bins);
      }
    });
  }
  return found;
}

}  // namespace boscage
