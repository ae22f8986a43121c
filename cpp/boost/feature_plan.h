// Which features to make of the columns.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/fields.h"
#include "data/bin_edges.h"
#include "loss/loss.h"

namespace boscage {

// Each numeric column is a feature. A categorical one is split by sets if it has few levels, and otherwise
// stands as its statistics.
struct FeaturePlan {
  std::int32_t max_bins = kMaxBins;  // 0 for exact splits
  std::vector<std::array<std::int32_t, 2>> category_pairs{};
  std::vector<std::array<std::int32_t, 3>> numeric_pairs{};  // a FeatureKind and two columns
  std::uint64_t seed = 0;

  template <class Visitor>
  void for_each(const Visitor& visit) {
    BOSCAGE_FIELD(max_bins), BOSCAGE_FIELD(category_pairs);
    BOSCAGE_FIELD(numeric_pairs), BOSCAGE_FIELD(seed);
  }
};

bool is_split_by_sets(std::size_t levels, std::size_t rows);

std::vector<TrainingFeature> make_features(Team& team, const Loss& loss, const FeaturePlan& plan,
                                           const std::int64_t* groups, const std::uint8_t* roles);

}  // namespace boscage
