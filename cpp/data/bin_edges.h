// Where each feature's bins end.
#pragma once

#include <cstdint>
#include <vector>

#include "base/team.h"
#include "data/training_feature.h"

namespace boscage {

constexpr int kMaxBins = 255;

// Bin 0 holds missing values. Bin b > 0 holds those up to edges[b - 1], and the last bin the rest.
struct BinEdges {
  std::vector<double> edges;
  double nonzero_share = 1;  // of the training rows; a missing value is not zero
  bool has_missing = false;

  std::size_t bins() const { return edges.size() + 2; }
  bool can_split() const { return !edges.empty() || has_missing; }
};

// The edges depend on the values and weights alone: not on the table's layout, the threads or the workers.
std::vector<BinEdges> find_bin_edges(Team& team, const Dataset& data,
                                     const std::vector<TrainingFeature>& features, int max_bins);

}  // namespace boscage
