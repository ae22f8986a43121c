#include "boost/feature_plan.h"

#include <algorithm>

namespace boscage {

bool has_few_levels(std::size_t levels, std::size_t rows) {
  return levels <= kHandfulOfLevels || (levels <= 64 && 12 * levels <= rows);
}

std::vector<TrainingFeature> plain_features(const Dataset& data, const FeaturePlan& plan) {
  std::vector<TrainingFeature> features;
  for (const std::int32_t column : data.filled_columns()) {
    const std::int32_t levels = data.level_counts()[column];
    if (has_few_levels(levels, data.training_rows()))
      features.push_back({{levels > 0 ? FeatureKind::category : FeatureKind::numeric, {column}}});
  }
  std::erase_if(features, [&](const TrainingFeature& made) {
    return std::ranges::find(plan.hidden, made.feature.columns[0]) != plan.hidden.end();
  });
  for (const Feature& feature : plan.calendar) {
    feature.validate(data.columns());
    features.push_back({feature});
  }
  return features;
}

}  // namespace boscage
