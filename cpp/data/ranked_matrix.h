// The features for exact splits: every distinct value is a bin of its own.
#pragma once

#include <cstdint>
#include <vector>

#include "base/team.h"
#include "data/rounding.h"

namespace boscage {

// A row and the rank of its value. Rank 0 is for missing values.
struct RankedRow {
  std::uint32_t row;
  std::uint32_t rank;
};

struct RankedFeature {
  Rounding rounding;
  std::vector<ValueGroup> values;  // of rank 1 and up; empty for a category
  std::vector<std::uint32_t> ranks;
  std::vector<RankedRow> sorted;
};

class RankedMatrix {
 public:
  RankedMatrix(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features);

  void add(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features);

  const RankedFeature& feature(std::int32_t index) const { return features_[index]; }
  const std::vector<std::int32_t>& usable_features() const { return usable_; }

 private:
  std::vector<RankedFeature> features_;
  std::vector<std::int32_t> usable_;
};

}  // namespace boscage
