#include "engine/histogram_evaluator.h"

#include <algorithm>
#include <numeric>

#include "engine/histogram_kernels.h"

namespace boscage {

void HistogramEvaluator::prepare(const Team& team) {
  if (std::ssize(scratch_) < team.size()) scratch_.resize(team.size());
}

Candidates HistogramEvaluator::with_zeros(std::int32_t node, const Panel& panel, std::size_t slot,
                                          const SplitRule& rule, Copies& copies) const {
  const SparseSlot& own = panel.slots[slot];
  const GradientSum* const entries = pool_.sums_of(node, panel.features[0]) + own.first_bin;
  const GradientSum zeros = rows_.total(node) - entries[own.bins - 1];
  copies.sums.assign(entries, entries + own.bins);
  for (std::size_t bin = own.zero_bin; bin < own.bins; ++bin) copies.sums[bin] += zeros;
  return {copies.sums.data(), own.bins, nullptr,
          rule.needs_weights() ? running_weights(node, panel.features[slot], copies.weights) : nullptr};
}

Candidates HistogramEvaluator::candidates(std::int32_t node, std::int32_t feature, const SplitRule& rule,
                                          Copies& copies) const {
  const BinnedFeature& binned = matrix_.feature(feature);
  const Panel& panel = *matrix_.panels()[binned.panel];
  if (panel.is_sparse) return with_zeros(node, panel, binned.slot, rule, copies);
  return {pool_.sums_of(node, feature), binned.bins(), nullptr,
          rule.needs_weights() ? running_weights(node, feature, copies.weights) : nullptr};
}

const double* HistogramEvaluator::running_weights(std::int32_t node, std::int32_t feature,
                                                  std::vector<double>& weights) const {
  weights.assign(matrix_.feature(feature).bins(), 0);
  std::uint8_t spread[kBlockRows];
  const BlockGroups& groups = rows_.groups();
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::uint8_t* bins = matrix_.column(feature, group * groups.width(), spread);
    for (const std::uint16_t row : rows_.counted(node, group))
      weights[bins[row]] += rows_.data().weight(groups.first_row(group) + row);
  }
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  return weights.data();
}

void HistogramEvaluator::consider(const Search& search, Tile tile, const SplitRule& rule, int thread,
                                  Split& best) {
  Scratch& scratch = scratch_[thread];
  if (tile.panel->is_sparse) {
    consider_sparse(search, tile, rule, scratch, best);
    return;
  }
  for (const std::int32_t feature : tile.features)
    consider_dense(search, feature, pool_.sums_of(search.node, feature), rule, thread, best);
}

void HistogramEvaluator::consider_dense(const Search& search, std::int32_t feature, const GradientSum* sums,
                                        const SplitRule& rule, int thread, Split& best) {
  if (!search.allows(feature)) return;
  Scratch& scratch = scratch_[thread];
  const double* const weights =
      rule.needs_weights() ? running_weights(search.node, feature, scratch.copies.weights) : nullptr;
  rule.consider(search, feature, {sums, matrix_.feature(feature).bins(), nullptr, weights}, scratch.split,
                best);
}

void HistogramEvaluator::consider_sparse(const Search& search, Tile tile, const SplitRule& rule,
                                         Scratch& scratch, Split& best) {
  const Panel& panel = *tile.panel;
  GainBound* const gain_bounds = pool_.bounds_of(search.node, panel);
  const GradientSum* const sums = pool_.sums_of(search.node, panel.features[0]);
  GainCutoff cutoff = rule.cutoff(search, best);
  // Listed first, because which features a node may use is a coin toss.
  if (scratch.listed.size() < tile.features.size()) scratch.listed.resize(tile.features.size());
  std::size_t count = 0;
  const std::size_t first = matrix_.feature(tile.features[0]).slot;
  for (std::size_t slot = first; slot < first + tile.features.size(); ++slot) {
    scratch.listed[count] = slot;
    count += static_cast<int>(!is_exhausted(gain_bounds[slot])) &
             static_cast<int>(search.allows(panel.features[slot]));
  }
  for (const std::uint16_t slot : std::span(scratch.listed).first(count)) {
    GainBound& bound = gain_bounds[slot];
    if (is_unmeasured(bound)) {
      const SparseSlot& own = panel.slots[slot];
      bound =
          own.is_split_by_sets ? kUnbounded : rule.gain_bound({sums + own.first_bin, own.bins}, own.zero_bin);
    }
    if (cutoff.rules_out(bound)) continue;
    const std::int32_t index = panel.features[slot];
    rule.consider(search, index, with_zeros(search.node, panel, slot, rule, scratch.copies), scratch.split,
                  best);
    if (best.feature == index) cutoff = rule.cutoff(search, best);
  }
}

void HistogramEvaluator::consider_rows(const Search& search, Tile tile, const SplitRule& rule, int thread,
                                       Split& best) {
  constexpr std::size_t kMostRows = (kMaxBins + 1) / 2;
  constexpr std::size_t kWidth = Panel::kMaxDenseFeatures;
  std::uint32_t rows[kMostRows];
  std::uint8_t bytes[kMostRows][kWidth];
  std::size_t count = 0;
  rows_.for_each_row(search.node, [&](std::size_t row) {
    std::copy_n(tile.panel->by_row.data() + row * tile.panel->row_stride, kWidth, bytes[count]);
    rows[count++] = row;
  });
  GradientSum gradients[kMostRows];
  BOSCAGE_KERNEL(quantize_rows)(rows, count, rows_.source(), gradients);
  GradientSum sums[kMostRows + 1];
  std::uint32_t bins[kMostRows + 1];
  Scratch& scratch = scratch_[thread];
  const auto sum_feature = BOSCAGE_KERNEL(sum_touched);
  for (const std::int32_t feature : tile.features) {
    if (!search.allows(feature)) continue;
    const std::uint8_t* column = &bytes[0][0] + matrix_.feature(feature).slot;
    const std::size_t found = sum_feature(column, kWidth, gradients, count, scratch.bins.data(), sums, bins);
    rule.consider(search, feature, {sums, found, bins}, scratch.split, best);
  }
}

void HistogramEvaluator::search_shared(Team& team, const SplitRule& rule, std::span<Search> level) {
  std::vector<Split> found(team.size());
  team.for_each(tiles_.summed_features().size(), [&](std::size_t position, int thread) {
    const std::int32_t feature = tiles_.summed_features()[position];
    if (!tiles_.has(feature) || !level[0].allows(feature)) return;
    Scratch& scratch = scratch_[thread];
    scratch.level.resize(level.size());
    if (scratch.level_copies.size() < level.size()) scratch.level_copies.resize(level.size());
    for (std::size_t at = 0; at < level.size(); ++at)
      scratch.level[at] = candidates(level[at].node, feature, rule, scratch.level_copies[at]);
    rule.consider_shared(level, feature, scratch.level, scratch.split, found[thread]);
  });
  Split shared;
  for (const Split& best : found) shared.keep_better(best);
  if (shared.feature < 0) return;
  for (Search& search : level)
    search.best =
        rule.share_of(shared, search, candidates(search.node, shared.feature, rule, scratch_[0].copies));
}

}  // namespace boscage
