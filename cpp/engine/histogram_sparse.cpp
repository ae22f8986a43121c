// The part of HistogramEngine for sparse panels, whose cost should follow the entries and not the bins.
//
// Their running sums leave the rows of the zero bin out. A division then changes a feature's cells only if
// the smaller child has entries of it; for the rest the larger child keeps its parent's cells and reach.

#include <algorithm>

#include "engine/histogram_engine.h"

namespace boscage {
namespace {

// Too few entries for any split of the node or below it. The feature's cells are then not kept up.
constexpr Reach kSpent{-1, 0};
constexpr Reach kUnmeasured{0, -1};

bool is_spent(Reach reach) { return reach.pull < 0; }

}  // namespace

void HistogramEngine::sum_sparse(const Task& task, const SplitRule& rule, Scratch& scratch) const {
  const Job& job = *task.job;
  const Panel& panel = *task.tile.panel;
  // A symmetric level needs the cells of every node, and a share of the rows cannot tell what is spent.
  const bool skips =
      task.partial == nullptr && !rule.settings().symmetric &&
      static_cast<double>(source().quantizer.rows(total(job.nodes[0]))) * panel.entries_per_row <
          static_cast<double>(panel.cells);
  scratch.has_entries.assign(panel.features.size(), skips ? 0 : 1);
  std::uint8_t* const has_entries = scratch.has_entries.data();
  const std::uint16_t* const slot_of_cell = panel.slot_of_cell.data();
  for (std::size_t block = task.first_block; block < task.last_block; ++block) {
    const Rows rows = counted(job.nodes[0], block);
    const SparseBlock& sparse = panel.blocks[block];
    BOSCAGE_KERNEL(add_sparse)(rows.data(), rows.size(), data().blocks()[block].first, source(),
                               sparse.row_starts.data(), sparse.cells.data(), scratch.bins.data());
    for (const std::uint16_t row : skips ? rows : Rows{}) {
      std::for_each(sparse.cells.data() + sparse.row_starts[row],
                    sparse.cells.data() + sparse.row_starts[row + 1],
                    [=](std::uint16_t cell) { has_entries[slot_of_cell[cell]] = 1; });
    }
  }
  const std::size_t first_cell = matrix_.feature(panel.features[0]).first_cell;
  const auto drain_feature = BOSCAGE_KERNEL(drain);
  Reach* const reaches = histograms_[job.nodes[0]].reaches.data();
  for (std::size_t slot = 0; slot < panel.features.size(); ++slot) {
    const std::int32_t index = panel.features[slot];
    if (has_entries[slot] == 0) {
      reaches[index] = kSpent;
      continue;
    }
    const BinnedFeature& feature = matrix_.feature(index);
    Cell* const bins = &scratch.bins[feature.first_cell - first_cell];
    if (is_in_tree_[index] == 0 && task.partial == nullptr) {
      std::fill_n(bins, feature.bins(), Cell{});
      continue;
    }
    Cell own[kScratchStride];
    Cell* const sums = task.partial != nullptr ? task.partial + feature.first_cell : own;
    drain_feature(bins, feature.bins(), sums, nullptr);
    if (task.partial == nullptr) settle_sparse(job, index, sums, rule);
  }
}

void HistogramEngine::settle_sparse(const Job& job, std::int32_t feature, const Cell* sums,
                                    const SplitRule& rule) const {
  if (is_in_tree_[feature] == 0) return;
  const std::size_t bins = matrix_.feature(feature).bins();
  const auto renew = [&](std::int32_t node, Cell entries) {
    const bool is_few = !rule.settings().symmetric && rule.quantizer().rows(entries) < rule.min_leaf_rows();
    histograms_[node].reaches[feature] = is_few ? kSpent : kUnmeasured;
    return !is_few;
  };
  Cell* const own = sums_of(job.nodes[0], feature);
  if (renew(job.nodes[0], sums[bins - 1]) && own != sums) std::copy_n(sums, bins, own);
  if (!job.has_sibling() || sums[bins - 1].packed == 0 ||
      is_spent(histograms_[job.nodes[1]].reaches[feature]))
    return;
  Cell* const parent = sums_of(job.nodes[1], feature);
  std::transform(parent, parent + bins, sums, parent, std::minus{});
  renew(job.nodes[1], parent[bins - 1]);
}

const Cell* HistogramEngine::with_zeros(std::int32_t node, std::int32_t index,
                                        std::vector<Cell>& sums) const {
  const BinnedFeature& feature = matrix_.feature(index);
  const Cell* const entries = sums_of(node, index);
  const Cell zeros = total(node) - entries[feature.bins() - 1];
  sums.assign(entries, entries + feature.bins());
  for (std::size_t bin = feature.zero_bin; bin < sums.size(); ++bin) sums[bin] += zeros;
  return sums.data();
}

void HistogramEngine::consider_sparse(const Search& search, Tile tile, const SplitRule& rule,
                                      Scratch& scratch, Split& best) const {
  Reach* const reaches = histograms_[search.node].reaches.data();
  Hurdle hurdle = rule.hurdle(search, best);
  // Listed first, because which features a node may use is a coin toss.
  scratch.listed.resize(tile.features.size());
  std::size_t count = 0;
  for (const std::int32_t index : tile.features) {
    scratch.listed[count] = index;
    count += is_in_tree_[index] & static_cast<int>(search.allows(index));
  }
  for (const std::int32_t index : std::span(scratch.listed).first(count)) {
    Reach& reach = reaches[index];
    if (is_spent(reach)) continue;
    if (reach.root_hessian < 0) {
      const BinnedFeature& feature = matrix_.feature(index);
      reach = rule.reach(index, {sums_of(search.node, index), feature.bins()}, feature.zero_bin);
    }
    if (hurdle.stops(reach)) continue;
    rule.consider(search, index, candidates(search.node, index, rule, scratch.copies), scratch.split, best);
    if (best.feature == index) hurdle = rule.hurdle(search, best);
  }
}

}  // namespace boscage
