// The part of BinnedMatrix that decides which features share a panel, and which a byte.

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "data/binned_matrix.h"
#include "data/value_sort.h"

namespace boscage {
namespace {

// A sparse entry costs about two dense ones, and each row of a sparse panel about eight.
constexpr double kSparseShare = 0.2;
constexpr std::size_t kFewestSparseFeatures = 16;

}  // namespace

// Appends a feature to a panel, with `room` for its bins in a histogram.
void BinnedMatrix::place(std::int32_t index, Panel& panel, std::size_t panel_index, std::size_t room) {
  BinnedFeature& feature = features_[index];
  feature.first_bin = total_bins_;
  feature.panel = panel_index;
  feature.slot = panel.features.size();
  panel.features.push_back(index);
  panel.total_bins += room;
  panel.entries_per_row += panel.is_sparse ? feature.nonzero_share : 1;
  total_bins_ += room;
}

std::vector<Panel> BinnedMatrix::lay_out_panels(std::span<const std::int32_t> added, const Sources& sources) {
  std::vector<std::int32_t> dense, sparse;
  for (const std::int32_t index : added)
    (features_[index].nonzero_share <= kSparseShare ? sparse : dense).push_back(index);
  if (sparse.size() < kFewestSparseFeatures) {
    dense.assign(added.begin(), added.end());
    sparse.clear();
  }
  // Features with few bins stand together, to be bundled; the rest keep the order of the table's memory.
  std::ranges::stable_sort(dense, std::greater{}, [&](std::int32_t index) {
    return std::min<std::size_t>(features_[index].digits(), 128);
  });
  std::vector<Panel> panels;
  for (const std::int32_t index : dense) {
    if (panels.empty() || panels.back().features.size() == Panel::kMaxDenseFeatures) panels.emplace_back();
    // Each starts on a cache line of a histogram.
    place(index, panels.back(), panels_.size() + panels.size() - 1,
          4 * divide_up(features_[index].bins(), 4));
  }
  for (Panel& panel : panels) {
    // A power of two keeps each row within one cache line.
    panel.row_stride = std::bit_ceil(panel.features.size());
    panel.by_row = Buffer<std::uint8_t>(data_.rows() * panel.row_stride);
    panel.by_column = Buffer<std::uint8_t>(data_.rows() * panel.features.size());
    lay_out_bundles(panel);
  }
  // Common features stand together, so that their sums stay in the nearest cache. So do rare ones, which
  // small nodes can then skip a panel at a time.
  std::vector<double> rarities(sparse.size());
  std::ranges::transform(sparse, rarities.begin(),
                         [&](std::int32_t index) { return -std::logb(features_[index].nonzero_share); });
  for (const std::uint32_t at : sorted_order(rarities)) {
    const BinnedFeature& feature = features_[sparse[at]];
    if (panels.empty() || !panels.back().is_sparse ||
        panels.back().total_bins + feature.bins() > Panel::kMaxSparseBins) {
      panels.push_back({.is_sparse = true, .slots_before = sparse_features_});
      panels.back().blocks.resize(data_.blocks().size());
    }
    Panel& panel = panels.back();
    panel.slots.push_back({static_cast<std::uint16_t>(panel.total_bins),
                           static_cast<std::uint16_t>(feature.bins()), feature.zero_bin,
                           sources.features[sparse[at] - sources.first].feature.is_split_by_sets()});
    place(sparse[at], panel, panels_.size() + panels.size() - 1, feature.bins());
    panel.slot_of_bin.resize(panel.total_bins, feature.slot);
    ++sparse_features_;
  }
  return panels;
}

void BinnedMatrix::lay_out_bundles(Panel& panel) {
  std::size_t combinations = 256;
  for (const std::int32_t index : panel.features) {
    BinnedFeature& feature = features_[index];
    combinations *= feature.digits();
    if (combinations > 256 || panel.bundle_starts.empty()) {
      panel.bundle_starts.push_back(feature.slot);
      combinations = feature.digits();
    }
    feature.bundle = panel.bundle_starts.size() - 1;
  }
  const std::size_t bundles = panel.bundle_starts.size();
  panel.bundle_starts.push_back(panel.features.size());
  if (5 * bundles > 4 * panel.features.size()) return;
  panel.entries_per_row = static_cast<double>(bundles);
  panel.bundle_stride = std::bit_ceil(bundles);
  panel.by_bundle = Buffer<std::uint8_t>(data_.rows() * panel.bundle_stride);
}

}  // namespace boscage
