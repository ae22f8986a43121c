#include "engine/feature_tiles.h"

#include <algorithm>
#include <iterator>

namespace boscage {

void FeatureTiles::select(const BinnedMatrix& matrix, std::span<const std::int32_t> features) {
  is_selected_.assign(matrix.feature_count(), 0);
  for (const std::int32_t feature : features) is_selected_[feature] = 1;
  summed_features_.clear();
  summed_features_.reserve(matrix.feature_count());
  tiles_.clear();
  for (const auto& shared : matrix.panels()) {
    const Panel& panel = *shared;
    const std::size_t first = summed_features_.size();
    std::ranges::copy_if(panel.features, std::back_inserter(summed_features_),
                         [&](std::int32_t feature) { return panel.is_sparse || has(feature); });
    if (summed_features_.size() > first)
      tiles_.push_back({&panel, std::span(summed_features_).subspan(first)});
  }
}

}  // namespace boscage
