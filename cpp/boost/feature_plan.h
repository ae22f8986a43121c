// Which features to make of the columns.
#pragma once

#include <cstdint>
#include <vector>

#include "base/fields.h"
#include "data/bin_edges.h"

namespace boscage {

struct FeaturePlan {
  std::int32_t max_bins = kMaxBins;  // 0 for exact splits
  std::uint64_t seed = 0;
  bool category_pairs = false;
  std::vector<Feature> calendar{};
  std::vector<std::int32_t> hidden{};  // numeric columns that give no feature but their calendar

  template <class Visitor>
  void for_each(const Visitor& visit) {
    BOSCAGE_FIELD(max_bins), BOSCAGE_FIELD(seed), BOSCAGE_FIELD(calendar), BOSCAGE_FIELD(hidden);
    BOSCAGE_FIELD(category_pairs);
  }
};

// So few levels that trees find whatever they do, alone or beside another column.
constexpr std::int32_t kHandfulOfLevels = 4;

// Whether a column's levels are few enough to need no statistics.
bool has_few_levels(std::size_t levels, std::size_t rows);

// Those that need no target: the numeric columns, and the categorical ones with few levels.
std::vector<TrainingFeature> plain_features(const Dataset& data, const FeaturePlan& plan);

}  // namespace boscage
