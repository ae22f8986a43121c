// The part of SplitRule for symmetric trees, in which all nodes of a level take the same split.

#include <algorithm>

#include "tree/split_rule.h"

namespace boscage {
namespace {

// Four running maxima do not wait for each other, and need no branch.
std::uint32_t first_highest(const std::vector<double>& gains) {
  double tops[] = {gains[0], gains[0], gains[0], gains[0]};
  std::size_t at = 0;
  for (; at + 4 <= gains.size(); at += 4) {
    for (std::size_t lane = 0; lane < 4; ++lane) tops[lane] = std::max(tops[lane], gains[at + lane]);
  }
  for (; at < gains.size(); ++at) tops[0] = std::max(tops[0], gains[at]);
  // Entry 0 is no split and gains nothing, so the maximum is a number.
  return std::ranges::find(gains, std::ranges::max(tops)) - gains.begin();
}

}  // namespace

void SplitRule::consider_shared(std::span<const Search> level, std::int32_t feature,
                                std::span<const Candidates> candidates, SplitScratch& scratch,
                                Split& best) const {
  const std::size_t bins = candidates[0].count;
  const auto pooled_at = [&](std::size_t at) {
    GradientSum sum{};
    for (const Candidates& node : candidates) sum += node.sums[at];
    return sum;
  };
  const bool is_category = features_[feature].is_split_by_sets();
  double chance = 0;
  if (is_category) {
    scratch.sums.resize(bins);
    for (std::size_t at = 0; at < bins; ++at) scratch.sums[at] = pooled_at(at);
    const auto [most_gain, trust] = weigh_levels({scratch.sums.data(), bins});
    if (trust == 0) return;
    // The best two sets get about 2 / pi of what all levels would gain apart.
    chance = 0.64 * (1 - trust) * most_gain;
    order_categories({scratch.sums.data(), bins}, scratch);
  }
  const bool has_missing = pooled_at(0).packed != 0;
  Range among{1, bins};
  if (settings_.random_thresholds) {
    among.first += level[0].key[feature].below(std::max<std::size_t>(bins - 2, 1));
    among.last = among.first + 1;
  }
  for (const bool missing_left : {false, true}) {
    if (missing_left && (is_category || !has_missing)) break;
    // A node that cannot take a split adds nothing to it, and does not veto it.
    std::vector<double>& gains = scratch.scores;
    gains.assign(bins, 0);
    for (std::size_t node = 0; node < level.size(); ++node) {
      const Candidates ordered = is_category ? in_order(candidates[node], scratch) : candidates[node];
      const auto [first, last] = allowed_range(ordered, among, missing_left);
      if (first >= last) continue;
      const auto [query, factor, addend] =
          scoring(level[node].total, missing_left ? GradientSum{} : ordered.sums[0], feature, l2_);
      add_scores_(ordered.sums + first, last - first, query, factor, addend, gains.data() + first,
                  candidates[std::min(node + 1, level.size() - 1)].sums + first);
    }
    const std::uint32_t at = settings_.random_thresholds ? among.first : first_highest(gains);
    if (!best.loses_to(gains[at] - chance, feature)) continue;
    best = {feature, gains[at] - chance, {}, missing_left, at, at + 1 < bins ? at + 1 : 0};
    if (is_category) {
      for (const Candidates& node : candidates) best.left += in_order(node, scratch).sums[at];
      name_left_set(candidates[0], pooled_at(bins - 1), has_missing, scratch, best);
    } else if (!has_missing) {
      best.missing_left = is_left_larger(pooled_at(at), pooled_at(bins - 1));
    }
  }
}

Split SplitRule::share_of(Split shared, const Search& search, const Candidates& candidates) const {
  if (shared.is_category) {
    shared.left = {};
    for (std::size_t at = 1; at < candidates.count; ++at) {
      if (shared.sends_left(at)) shared.left += candidates.sums[at] - candidates.sums[at - 1];
    }
  } else {
    shared.left =
        candidates.sums[shared.last_left] - (shared.missing_left ? GradientSum{} : candidates.sums[0]);
  }
  shared.gain = std::max(gain(shared.left, search), 0.0);
  return shared;
}

}  // namespace boscage
