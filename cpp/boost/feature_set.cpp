#include "boost/feature_set.h"

#include <algorithm>
#include <tuple>

#include "base/require.h"
#include "engine/exact_engine.h"
#include "engine/histogram_engine.h"
#include "model/features/feature_type.h"

namespace boscage {

bool ByDefinition::operator()(const Feature& a, const Feature& b) const {
  return std::tie(a.kind, a.columns, a.values) < std::tie(b.kind, b.columns, b.values);
}

FeatureSet::FeatureSet(Team& team, const Dataset& data, std::vector<TrainingFeature> features, int max_bins)
    : data_(data) {
  require(max_bins == 0 || (max_bins >= 2 && max_bins <= kMaxBins), "max_bins is out of range");
  if (max_bins == 0) {
    ranked_.emplace(team, data, features);
  } else {
    binned_.emplace(team, data, features, max_bins);
  }
  keep(std::move(features));
}

void FeatureSet::add(Team& team, std::vector<TrainingFeature> features, FeatureSet* earlier) {
  if (!binned_) {
    ranked_.value().add(team, data_, features);
    return keep(std::move(features));
  }
  std::vector<KnownBins> known;
  if (earlier != nullptr) {
    past_edges_ = std::move(earlier->past_edges_);
    for (const TrainingFeature& made : features) known.push_back(known_bins(made.feature, *earlier));
  }
  const auto first = static_cast<std::int32_t>(features_.size());
  binned_->add(team, features, known);
  keep(std::move(features));
  for (std::int32_t at = first; at < std::ssize(features_); ++at) {
    if (features_[at].type().combines_numbers()) past_edges_.try_emplace(features_[at], binned_->feature(at));
  }
}

KnownBins FeatureSet::known_bins(const Feature& feature, const FeatureSet& earlier) const {
  const auto same = std::ranges::find(earlier.features_, feature);
  if (same != earlier.features_.end())
    return {earlier.binned(), static_cast<std::int32_t>(same - earlier.features_.begin())};
  const auto past = past_edges_.find(feature);
  return {.edges = past != past_edges_.end() ? &past->second : nullptr};
}

void FeatureSet::keep(std::vector<TrainingFeature> features) {
  for (auto& [feature, out_of_fold] : features) {
    if (feature.is_split_by_sets())
      most_codes_ = std::max(most_codes_, feature.type().code_count(feature, data_.level_counts()));
    features_.push_back(std::move(feature));
  }
}

const std::vector<std::int32_t>& FeatureSet::usable() const {
  return binned_ ? binned_->usable_features() : ranked_.value().usable_features();
}

bool FeatureSet::has_cuts(std::int32_t feature) const {
  return binned_ ? !binned_->feature(feature).edges.empty()
                 : ranked_.value().feature(feature).values.size() > 1;
}

double FeatureSet::cut(std::int32_t feature, double share) const {
  const auto pick = [&](const auto& items) {
    return items[static_cast<std::size_t>(share * static_cast<double>(items.size()))];
  };
  if (!binned_) return pick(ranked_.value().feature(feature).values).highest;
  return pick(binned_->feature(feature).edges);
}

std::unique_ptr<Engine> FeatureSet::make_engine() const {
  if (binned_) return std::make_unique<HistogramEngine>(data_, *binned_);
  return std::make_unique<ExactEngine>(data_, ranked_.value());
}

}  // namespace boscage
