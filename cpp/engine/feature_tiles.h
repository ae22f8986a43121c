// The features that a tree may still split on, grouped as the binned matrix stores them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/binned_matrix.h"

namespace boscage {

// A run of features within one panel.
struct Tile {
  const Panel* panel;
  std::span<const std::int32_t> features;
};

class FeatureTiles {
 public:
  void select(const BinnedMatrix& matrix, std::span<const std::int32_t> features);

  bool has(std::int32_t feature) const { return is_selected_[feature] != 0; }
  // A sparse row lists all its entries together, so these two hold whole sparse panels, selected or not.
  const std::vector<Tile>& all() const { return tiles_; }
  const std::vector<std::int32_t>& summed_features() const { return summed_features_; }

 private:
  std::vector<std::uint8_t> is_selected_;  // by feature
  std::vector<std::int32_t> summed_features_;
  std::vector<Tile> tiles_;
};

}  // namespace boscage
