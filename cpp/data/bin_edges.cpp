#include "data/bin_edges.h"

#include <algorithm>

#include "data/isolated_values.h"
#include "data/rounding.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

// Bins of equal weight, except that a value heavier than a bin stands alone and does not use up the others.
std::vector<double> cut(const std::vector<ValueGroup>& groups, std::size_t max_bins, Rounding rounding) {
  std::int64_t total = 0;
  std::int64_t heaviest = 0;
  for (const ValueGroup& group : groups) {
    total += group.weight;
    heaviest = std::max(heaviest, group.weight);
  }
  // A column that is nearly all one value gets fewer bins, or a sparse table's histograms would outgrow it.
  const double other_share = static_cast<double>(total - heaviest) / static_cast<double>(total);
  const auto deserved = static_cast<std::size_t>(16.0 * static_cast<double>(max_bins) * other_share);
  const std::size_t bins = std::min(max_bins, std::max<std::size_t>(deserved, 16));

  const std::int64_t heavy = total / static_cast<std::int64_t>(bins);
  std::int64_t light_weight = total;
  std::size_t heavy_left = 0;
  for (const ValueGroup& group : groups) {
    if (group.weight <= heavy) continue;
    light_weight -= group.weight;
    ++heavy_left;
  }
  // Computed features have few bins, and long tails that would waste them.
  const bool has_breaks = groups.size() > bins && !rounding.is_computed;
  const std::vector<std::size_t> breaks =
      has_breaks ? find_breaks(groups, heavy, (bins + 4) / 8) : std::vector<std::size_t>{};
  auto next_break = breaks.begin();
  std::vector<double> edges;
  std::int64_t filled = 0;
  std::int64_t target = 0;
  for (std::size_t at = 0; at + 1 < groups.size() && edges.size() + 1 < bins; ++at) {
    const std::size_t bins_left = bins - edges.size() - (breaks.end() - next_break);
    const bool is_heavy = groups[at].weight > heavy;
    heavy_left -= is_heavy ? 1 : 0;
    if (filled == 0)
      target = light_weight / static_cast<std::int64_t>(std::max(bins_left, heavy_left + 1) - heavy_left);
    filled += groups[at].weight;
    light_weight -= is_heavy ? 0 : groups[at].weight;
    const std::int64_t next = groups[at + 1].weight;
    // Light values between many heavy ones must not use up the bins before the end of the column.
    const bool is_before_heavy = next > heavy && (bins_left > 2 * heavy_left + 1 || 2 * filled >= target);
    const bool is_overfull = next <= heavy && filled + next / 2 > target;
    const bool is_full = is_heavy || is_before_heavy || is_overfull || groups.size() - at <= bins_left;
    const bool is_break = next_break != breaks.end() && *next_break == at;
    // A value's sign often matters more than its size, as that of a balance or a difference does.
    const bool is_sign_change = bins >= 16 && groups[at].lowest < 0 && groups[at + 1].lowest >= 0;
    if (is_break || ((is_full || is_sign_change) && bins_left > 1)) {
      next_break += is_break ? 1 : 0;
      edges.push_back(rounding.threshold_between(groups[at].highest, groups[at + 1].lowest));
      filled = 0;
    }
  }
  return edges;
}

std::vector<double> edges_of(const Dataset& data, const Feature& feature, const ValueSample& sample,
                             Rounding rounding, std::size_t bins) {
  if (feature.is_split_by_sets()) {
    std::vector<double> edges;
    const auto codes = static_cast<int>(feature.type().code_count(feature, data.level_counts()));
    for (int code = 1; code < codes; ++code) edges.push_back(code - 0.5);
    return edges;
  }
  if (sample.lowest > sample.highest) return {};
  // Pairs are many, and on few rows the search over their bins would cost more than all the rest.
  if (rounding.is_computed) bins = std::min(bins, std::clamp<std::size_t>(data.training_rows() / 45, 24, 64));
  std::vector<ValueGroup> groups = group_values(sample, bins);
  rounding.join(groups);
  return cut(groups, bins, rounding);
}

}  // namespace

std::vector<BinEdges> find_bin_edges(Team& team, const Dataset& data,
                                     const std::vector<TrainingFeature>& features, int max_bins) {
  std::vector<BinEdges> found(features.size());
  const std::vector<Rounding> rounding = measure_rounding(team, data, features);
  sample_values(team, data, features, [&](std::int32_t index, const ValueSample& sample) {
    found[index] = {edges_of(data, features[index].feature, sample, rounding[index], max_bins),
                    sample.nonzero_share, sample.has_missing};
  });
  return found;
}

}  // namespace boscage
