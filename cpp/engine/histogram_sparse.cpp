// The part of HistogramEngine for sparse panels, whose cost should follow the entries and not the bins.
//
// Their running sums leave the rows of the zero bin out. A partition then changes a feature's sums only if
// the smaller child has entries of it; for the rest the larger child keeps its parent's sums and bound.

#include <algorithm>

#include "engine/histogram_engine.h"

namespace boscage {
namespace {

// Too few entries for any split of the node or below it. The feature's sums are then not kept up.
constexpr GainBound kExhausted{-1, 0};
constexpr GainBound kUnmeasured{0, -1};

bool is_exhausted(GainBound bound) { return bound.scaled_gradient < 0; }

}  // namespace

void HistogramEngine::sum_sparse(const Task& task, const SplitRule& rule, Scratch& scratch) const {
  const Job& job = *task.job;
  const Panel& panel = *task.tile.panel;
  // A symmetric level needs the sums of every node, and a share of the rows cannot tell what is exhausted.
  const bool skips =
      task.partial == nullptr && !rule.settings().symmetric &&
      static_cast<double>(source().quantizer.rows(total(job.nodes[0]))) * panel.entries_per_row <
          static_cast<double>(panel.total_bins);
  scratch.has_entries.assign(panel.features.size(), skips ? 0 : 1);
  std::uint8_t* const has_entries = scratch.has_entries.data();
  const std::uint16_t* const slot_of_bin = panel.slot_of_bin.data();
  for (std::size_t block = task.first_block; block < task.last_block; ++block) {
    const Rows rows = counted(job.nodes[0], block);
    const SparseBlock& sparse = panel.blocks[block];
    BOSCAGE_KERNEL(add_sparse)(rows.data(), rows.size(), data().blocks()[block].first, source(),
                               sparse.row_starts.data(), sparse.row_bins.data(), scratch.bins.data());
    for (const std::uint16_t row : skips ? rows : Rows{}) {
      std::for_each(sparse.row_bins.data() + sparse.row_starts[row],
                    sparse.row_bins.data() + sparse.row_starts[row + 1],
                    [=](std::uint16_t bin) { has_entries[slot_of_bin[bin]] = 1; });
    }
  }
  const std::size_t first_bin = matrix_.feature(panel.features[0]).first_bin;
  const auto drain_feature = BOSCAGE_KERNEL(drain);
  GainBound* const gain_bounds = histograms_[job.nodes[0]].gain_bounds.data();
  for (std::size_t slot = 0; slot < panel.features.size(); ++slot) {
    const std::int32_t index = panel.features[slot];
    if (has_entries[slot] == 0) {
      gain_bounds[index] = kExhausted;
      continue;
    }
    const BinnedFeature& feature = matrix_.feature(index);
    GradientSum* const bins = &scratch.bins[feature.first_bin - first_bin];
    if (is_in_tree_[index] == 0 && task.partial == nullptr) {
      std::fill_n(bins, feature.bins(), GradientSum{});
      continue;
    }
    GradientSum own[kScratchStride];
    GradientSum* const sums = task.partial != nullptr ? task.partial + feature.first_bin : own;
    drain_feature(bins, feature.bins(), sums, nullptr);
    if (task.partial == nullptr) settle_sparse(job, index, sums, rule);
  }
}

void HistogramEngine::settle_sparse(const Job& job, std::int32_t feature, const GradientSum* sums,
                                    const SplitRule& rule) const {
  if (is_in_tree_[feature] == 0) return;
  const std::size_t bins = matrix_.feature(feature).bins();
  const auto renew = [&](std::int32_t node, GradientSum entries) {
    const bool is_few = !rule.settings().symmetric && rule.quantizer().rows(entries) < rule.min_leaf_rows();
    histograms_[node].gain_bounds[feature] = is_few ? kExhausted : kUnmeasured;
    return !is_few;
  };
  GradientSum* const own = sums_of(job.nodes[0], feature);
  if (renew(job.nodes[0], sums[bins - 1]) && own != sums) std::copy_n(sums, bins, own);
  if (!job.has_sibling() || sums[bins - 1].packed == 0 ||
      is_exhausted(histograms_[job.nodes[1]].gain_bounds[feature]))
    return;
  GradientSum* const parent = sums_of(job.nodes[1], feature);
  std::transform(parent, parent + bins, sums, parent, std::minus{});
  renew(job.nodes[1], parent[bins - 1]);
}

const GradientSum* HistogramEngine::with_zeros(std::int32_t node, std::int32_t index,
                                               std::vector<GradientSum>& sums) const {
  const BinnedFeature& feature = matrix_.feature(index);
  const GradientSum* const entries = sums_of(node, index);
  const GradientSum zeros = total(node) - entries[feature.bins() - 1];
  sums.assign(entries, entries + feature.bins());
  for (std::size_t bin = feature.zero_bin; bin < sums.size(); ++bin) sums[bin] += zeros;
  return sums.data();
}

void HistogramEngine::consider_sparse(const Search& search, Tile tile, const SplitRule& rule,
                                      Scratch& scratch, Split& best) const {
  GainBound* const gain_bounds = histograms_[search.node].gain_bounds.data();
  GainCutoff cutoff = rule.cutoff(search, best);
  // Listed first, because which features a node may use is a coin toss.
  scratch.listed.resize(tile.features.size());
  std::size_t count = 0;
  for (const std::int32_t index : tile.features) {
    scratch.listed[count] = index;
    count += is_in_tree_[index] & static_cast<int>(search.allows(index));
  }
  for (const std::int32_t index : std::span(scratch.listed).first(count)) {
    GainBound& bound = gain_bounds[index];
    if (is_exhausted(bound)) continue;
    if (bound.root_hessian < 0) {
      const BinnedFeature& feature = matrix_.feature(index);
      bound = rule.gain_bound(index, {sums_of(search.node, index), feature.bins()}, feature.zero_bin);
    }
    if (cutoff.rules_out(bound)) continue;
    rule.consider(search, index, candidates(search.node, index, rule, scratch.copies), scratch.split, best);
    if (best.feature == index) cutoff = rule.cutoff(search, best);
  }
}

}  // namespace boscage
